// biome-ignore-all lint/suspicious/noTemplateCurlyInString: a fleet file names its variables in this way
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { formatFleetFile, parseFleetFile } from './file.ts';

const parse = (text: string | Buffer, env = {}) => parseFleetFile('fleet.yaml', Buffer.from(text), env);

const FILE = `clusters:
  - name: 007
    labels: &labels {version: 1.10, spot: true, example.com/team: net}
    grace: {confirmSeconds: 5}
channels:
  - name: ops
    url: https://example.com/\${HOOK}
    remindAfterSeconds: null
    filter: {labels: *labels, fallback: true}
exceptions:
`;

it('keeps text as it was typed, fills in variables, and takes an empty heading for no list', () => {
  const labels = { version: '1.10', spot: 'true', 'example.com/team': 'net' };
  expect(parse(FILE, { HOOK: 'a: #b\n' }).lists).toEqual({
    clusters: [{ name: '007', labels, grace: { confirmSeconds: 5 } }],
    channels: [
      { name: 'ops', url: 'https://example.com/a: #b', remindAfterSeconds: null, filter: { labels, fallback: true } },
    ],
  });
});

it('reads the file however it was saved', () => {
  const forms = [FILE.replaceAll('\n', '\r\n'), FILE.replaceAll('\n', '\r'), `\ufeff${FILE}`, `---\n${FILE}---\n`];
  for (const form of [...forms, Buffer.from(`\ufeff${FILE}`, 'utf16le')]) {
    expect(parse(form, { HOOK: 'x' }).lists).toEqual(parse(FILE, { HOOK: 'x' }).lists);
  }
});

it.each([
  [FILE, 'line 7: channels.0.url: the environment variable HOOK is not set'],
  ['', 'line 1: expected the lists'],
  ['clusters: []\nchanels: []', 'line 2: chanels: expected one of'],
  ['clusters: []\nclusters: []', 'line 2: Map keys must be unique'],
  ['clusters:\n  - name: a\n\tlabels: {}', 'line 3'],
  ['clusters: []\n---\nchannels: []', 'line 2: a second document'],
  ['clusters:\n  - *nowhere', 'line 2: no anchor'],
  ['```yaml\nclusters: []\n```', 'line 1: this is the fence'],
  ['clusters:\n  - name:\u00a0a\n    labels: {}', 'line 2: this has a no-break space'],
  ['clusters: &self [*self]', 'nested too deeply'],
])('names the line of a fault in %j', (text, message) => expect(() => parse(text)).toThrow(message));

it('finds the line of a field that the service refused', () => {
  const { faultAt } = parse(FILE, { HOOK: 'x' });
  expect(faultAt('clusters.0.labels.example.com/team', 'Too long').message).toMatch(/^fleet.yaml, line 3: /);
  expect(faultAt('channels.0', 'Unrecognized key: "filter"').message).toMatch(/^fleet.yaml, line 9: /);
  expect(faultAt('channels.0.type', 'Missing').message).toMatch(/^fleet.yaml, line 6: /);
});

it('reads back whatever text it wrote', () => {
  const text = fc.oneof(fc.string(), fc.constantFrom('${HOME}', '$${HOME}', '$$${A}', '1.0', 'null', '~', 'a\nb'));
  fc.assert(
    fc.property(text, text, (reason, url) => {
      const fleet = { clusters: [{ name: 'a', labels: { url } }], channels: [], exceptions: [{ name: 'b', reason }] };
      expect(parse(formatFleetFile(fleet)).lists).toEqual(fleet);
    }),
  );
});
