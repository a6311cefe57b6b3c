import fc from 'fast-check';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { CaptureError, readPolicyFile } from './index.ts';

const CLEAN = `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: db
  namespace: shop
spec:
  podSelector:
    matchLabels: {app: db}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: db}
`;
const read = (text) => readPolicyFile('p.yaml', Buffer.from(text));

it.each([
  ['Windows line ends and a byte order mark', `\uFEFF${CLEAN.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le')],
  ["Helm's comments and empty documents", `---\n# Source: a.yaml\n---\n${CLEAN}---\n`],
  ['an anchor', CLEAN.replace('{app: db}', '&own {app: db}').replace(/\{app: db\}\n$/, '*own\n')],
  ['JSON with tabs', JSON.stringify(parse(CLEAN), null, '\t')],
  ['a list', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [parse(CLEAN)] })],
])('reads a policy with %s', (_, text) => {
  expect(read(text)).toEqual(read(CLEAN));
  expect(read(text).policies).toMatchObject([{ kind: 'NetworkPolicy', namespace: 'shop', name: 'db' }]);
});

it('says what it assumed and passed over', () => {
  expect(read(`${CLEAN.replace('  namespace: shop\n', '')}---\n{apiVersion: v1, kind: Service}`).notes).toEqual([
    'NetworkPolicy db names no namespace, so it is judged in default.',
    'Only policies are judged, so these kinds are passed over: Service.',
  ]);
});

it.each([
  ['', 'p.yaml: it holds no network policy'],
  [CLEAN + CLEAN, 'line 13: the key apiVersion is repeated'],
  [CLEAN.replace('kind: NetworkPolicy', 'kind: network-policy'), 'must be spelled NetworkPolicy'],
  [CLEAN.replace('networking.k8s.io/v1', 'v1'), 'no NetworkPolicy of v1'],
  [CLEAN.replace('  ingress:', 'ingress:'), 'the field ingress beside its spec'],
  [CLEAN.replace('  name: db', '\tname: db'), 'line 4: this is not valid YAML'],
  [CLEAN.replace('name: db', 'name: {{ .Release.Name }}'), 'no metadata.name'],
  ['a title\n', 'not a Kubernetes object'],
  [`${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'not a Kubernetes object'],
  [`a: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'not valid YAML'],
  [' '.repeat(2 ** 20 + 1), 'larger than 1 MB'],
])('refuses a file, and names the cause (%#)', (text, message) => {
  expect(() => read(text)).toThrow(message);
});

it('reads a damaged file or refuses it, and never fails in another way', () => {
  fc.assert(
    fc.property(fc.nat(CLEAN.length), fc.nat(12), fc.constantFrom(...':-{[*&!"\n\t#', ''), (at, length, typed) => {
      try {
        read(CLEAN.slice(0, at) + typed + CLEAN.slice(at + length));
      } catch (error) {
        expect(error).toBeInstanceOf(CaptureError);
      }
    }),
  );
});
