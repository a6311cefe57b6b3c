// Bad input for the fuzz run. None of it names a host.
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';

const MIB = 1024 * 1024;

export interface BadBody {
  what: string;
  bytes: string | Buffer;
  headers?: Record<string, string>;
}

const ODD_TEXTS = [
  '',
  ' ',
  '\0',
  'a\0b',
  '\ud800',
  '\udfff\ud800',
  '__proto__',
  'constructor',
  "'; select 1 --",
  '<script>',
  '%',
  '../..',
  'x'.repeat(5000),
  '0000-01-01T00:00:00Z',
  '9999-12-31T23:59:59-23:59',
  '1970-01-01T00:00:00Z',
  '-1',
  '1e999',
  '9'.repeat(30),
];

const oddValue = fc.oneof(
  fc.constantFrom(...ODD_TEXTS),
  fc.constantFrom(null, true, -1, 0.5, 2 ** 31, 2 ** 53 - 1, 1e308, [], {}, [[]], [null]),
  fc.constantFrom(...ODD_TEXTS).map((key) => Object.fromEntries([[key, 'value']])),
  fc.jsonValue({ maxDepth: 2 }),
);

/** As they stand in a URL, with escapes that are not UTF-8. */
export const oddUrlPart = fc.oneof(
  fc.constantFrom(...ODD_TEXTS.filter((text) => text !== '' && text.isWellFormed())).map(encodeURIComponent),
  fc.constantFrom('%', '%ff', '%ED%A0%80', '%C0%80', '%2500'),
);

function placesIn(value: unknown, path: string[] = []): string[][] {
  const inner = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  return [path, ...inner.flatMap(([key, entry]) => placesIn(entry, [...path, key]))];
}

function replaceAt(value, [key, ...rest]: string[], replacement: unknown): unknown {
  if (key === undefined) return replacement;
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: replaceAt(value[key], rest, replacement),
  });
}

/** A valid body, cut short or with one value spoilt. */
export function spoilt(valid: unknown): fc.Arbitrary<BadBody> {
  const text = JSON.stringify(valid);
  const cut = fc.nat(text.length - 1).map((length) => text.slice(0, length));
  const wrong = fc
    .tuple(fc.constantFrom(...placesIn(valid)), oddValue)
    .map(([path, value]) => JSON.stringify(replaceAt(valid, path, value)));
  return fc.oneof(cut, { arbitrary: wrong, weight: 9 }).map((bytes) => ({ what: bytes.slice(0, 400), bytes }));
}

function gzipped(what: string, bytes: string | Buffer): BadBody {
  return { what, bytes: gzipSync(bytes, { level: 1 }), headers: { 'content-encoding': 'gzip' } };
}

const list = (item: string, length: number) => `[${Array(length).fill(item)}]`;
const chunksReport = (chunks: string) => `{"version":1,"kind":"chunks","chunks":${chunks}}`;
const chunkOf = (fact: string, json: string) => chunksReport(JSON.stringify([{ fact, json }]));

/** Each must be refused, by any route that takes a body. */
export function oversized(): BadBody[] {
  const member = gzipSync(Buffer.alloc(16 * MIB, ' '));
  return [
    { what: 'deep lists', bytes: '['.repeat(100_000) + ']'.repeat(100_000) },
    { what: 'deep objects', bytes: `${'{"a":'.repeat(30_000)}1${'}'.repeat(30_000)}` },
    { what: 'bytes that are not text', bytes: Buffer.from([0xff, 0xfe, 0, 0xc0, 0x80]) },
    { what: 'a huge body', bytes: Buffer.alloc(9 * MIB, '1') },
    {
      what: 'a gzip bomb of 1 GiB',
      bytes: Buffer.concat(Array(64).fill(member)),
      headers: { 'content-encoding': 'gzip' },
    },
    { what: 'gzip cut short', bytes: member.subarray(0, 100), headers: { 'content-encoding': 'gzip' } },
    { what: 'an unknown encoding', bytes: '{}', headers: { 'content-encoding': 'br' } },
    gzipped('millions of objects', list('{}', 5_000_000)),
  ];
}

/** Just inside the limits, and wrong throughout, which is what costs the most to refuse. */
export function costlyReports(): BadBody[] {
  const facts = Array.from({ length: 15 }, (_, index) => `"f${index}":${list('"x"', 16_000)}`);
  const badKeys = Array.from({ length: 240_000 }, (_, index) => `"-${index}":1`);
  const capture = (cluster: string[]) => `{"version":1,"kind":"capture","nodes":[],"cluster":{${cluster}}}`;
  return [
    gzipped('empty chunks', chunksReport(list('{}', 120_000))),
    gzipped('wrong hashes', capture(facts)),
    gzipped('wrong fact names', capture(badKeys)),
    gzipped('a chunk of wrong rules', chunkOf('iptables', `[{"table":"t","name":"n","rules":${list('1', 240_000)}}]`)),
    gzipped('a chunk of wrong addresses', chunkOf('resolver', `[{"search":[],"nameservers":${list('"x"', 240_000)}}]`)),
    gzipped('a chunk of millions of objects', chunkOf('links', list('{}', 2_500_000))),
    gzipped('a deep chunk', chunkOf('anything', '['.repeat(100_000) + ']'.repeat(100_000))),
    gzipped('one wide string', chunkOf('links', `${'a'.repeat(15 * MIB)}€`)),
  ];
}
