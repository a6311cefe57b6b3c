import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import * as parse from '../parse/index.ts';
import { parseChunk } from '../schema/index.ts';
import { CAPTURE_NAMES, captureOf, filesOf } from '../testing/captures.ts';
import { CaptureError, captureToReports } from './index.ts';

/** One real file of each name, under the same node. */
const SAMPLES = new Map(
  CAPTURE_NAMES.flatMap((name) => Object.entries(filesOf(name)))
    .filter(([path, text]) => text.trim() !== '' && !/expected|ethtool-.\.(?!eth0)/.test(path))
    .map(([path, text]) => [path.replace(/^nodes\/[^/]+/, 'nodes/a'), text]),
);

const PIECES = [
  ...' \n"\\{}[]:,/.-*#x0',
  '\\u0000',
  '\\ud800',
  'null',
  '__proto__',
  '99999999999999999999',
  'dev',
  'x.x.x.x',
];
const edit = fc.record({
  at: fc.noBias(fc.nat()),
  remove: fc.nat(40),
  insert: fc.oneof(fc.constantFrom(...PIECES), fc.string({ unit: 'binary' })),
});

function edited(text, edits) {
  return edits.reduce((result, { at, remove, insert }) => {
    const start = at % (result.length + 1);
    return result.slice(0, start) + insert + result.slice(start + remove);
  }, text);
}

function outcomeOf(path, text) {
  try {
    const reports = captureToReports(captureOf({ [path]: text }));
    reports.flatMap((report) => report.chunks).forEach(parseChunk);
    return 'read';
  } catch (error) {
    return error instanceof CaptureError ? 'refused' : error;
  }
}

const READ_OR_REFUSED = expect.stringMatching(/^(?:read|refused)$/);

describe.each([...SAMPLES])('%s', (path, sample) => {
  it('yields facts', () => {
    // A capture that yields none is refused.
    expect(outcomeOf(path, sample)).toBe('read');
  });

  it('is read into valid entries, or refused, when it is damaged', () => {
    const damaged = fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => edited(sample, edits));
    fc.assert(
      fc.property(damaged, (text) => {
        expect(outcomeOf(path, text)).toEqual(READ_OR_REFUSED);
      }),
      { numRuns: process.env.PODPATH_TEST_FULL === 'true' ? 25 : 5 },
    );
  });

  // Code that took quadratic time would not finish these within the test's limit.
  it('is read or refused when it repeats itself at length', () => {
    const start = sample.slice(0, 150);
    for (const piece of [' ', '\n', '1', 'a.', '"', '\\"', '[', ' dev a', '\x1b[;']) {
      expect(outcomeOf(path, `${start}${piece.repeat(100_000 / piece.length)}!`)).toEqual(READ_OR_REFUSED);
    }
  });
});

const FIELDS =
  `metadata name labels annotations spec status template containers env args value addresses type address ports port
  endpoints conditions data Corefile podIPs kind reason message ID Policies Type Subnets dst flags ifname addr_info`.split(
    /\s+/,
  );
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, 1, -1, true, '', 'coredns', '10.0.0.1', 'default', 'FailedCreatePodSandBox'),
    fc.array(tie('json'), { maxLength: 2 }),
    fc.dictionary(fc.constantFrom(...FIELDS), tie('json'), { minKeys: 6, maxKeys: 10 }),
  ),
}));

it.each(Object.entries(parse).filter(([name]) => /^(?:trim|parse|isNetwork)/.test(name)))(
  '%s throws only ParseError on JSON of any shape',
  (name, read) => {
    fc.assert(
      fc.property(json, (value) => {
        const text = JSON.stringify(value);
        try {
          if (name.startsWith('parse')) read(text, text);
          else read({ ...value, metadata: { ...value?.metadata, name: 'coredns' } });
        } catch (error) {
          expect(error).toBeInstanceOf(parse.ParseError);
        }
      }),
    );
  },
);
