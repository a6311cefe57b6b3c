import { describe, expect, it } from 'vitest';
import { LIMITS, parseChunk, reportReplySchema, reportSchema } from './index.ts';

const quiet = {
  version: 1,
  kind: 'node',
  node: 'a',
  reporterVersion: '0.1.0',
  processId: 'p',
  sequence: 7,
  sentAt: '2026-01-01T00:00:00Z',
  digest: 'A'.repeat(22),
};
const complaintAbout = (report) => reportSchema.safeParse(report).error?.issues[0];
const chunk = (fact, ...entries) => ({ fact, json: JSON.stringify(entries) });

describe('a report', () => {
  it('may hold fields and probe kinds of a newer reporter', () => {
    const samples = { kinds: { pod: [9, 0, 300], quic: [1, 0, 1] }, peers: {} };
    expect(reportSchema.parse({ ...quiet, later: 1, samples })).toEqual({
      ...quiet,
      samples: { kinds: { pod: [9, 0, 300] }, peers: {} },
    });
  });

  it.each([
    [{ version: 2 }, 'version', /upgrade the service/],
    [{ kind: 'pod' }, 'kind', /node, cluster, capture or chunks/],
    [{ node: 'a\0' }, 'node', /NUL/],
    [{ node: 'a\ud800' }, 'node', /surrogate/],
    [{ node: 'a'.repeat(254) }, 'node', /253/],
    [{ sentAt: 'today' }, 'sentAt', /RFC 3339/],
  ])('is refused with %j', (change, field, message) => {
    expect(complaintAbout({ ...quiet, ...change })).toMatchObject({
      path: [field],
      message: expect.stringMatching(message),
    });
  });

  it('names each node of a capture once', () => {
    const node = { name: 'a', facts: {} };
    expect(complaintAbout({ version: 1, kind: 'capture', cluster: {}, nodes: [node, node] })?.message).toMatch(/once/);
  });

  it('gets a reply whose plan holds only addresses', () => {
    const replyWith = (address) => ({
      nextReportSeconds: 25,
      plan: { id: 'i', key: 'k', peers: [], dnsEndpoints: [{ address }] },
    });
    expect(reportReplySchema.safeParse(replyWith('10.0.0.1')).success).toBe(true);
    expect(reportReplySchema.safeParse(replyWith('example.test')).success).toBe(false);
  });
});

describe('a chunk', () => {
  it.each([
    ['routes', { destination: '10.0.0.0/8', later: true }],
    ['probes', { kind: 'quic', result: 'ok' }],
    ['constructor', { anything: [1] }],
  ])('of %s keeps what this release does not know', (fact, entry) => {
    expect(parseChunk(chunk(fact, entry))).toEqual([entry]);
  });

  it.each([
    [chunk('routes', { destination: '10.0.0.0/33' }), '[0].destination: must be an address range'],
    [chunk('routes', { destination: '::/0', gateway: 'fe80::1%eth0' }), '[0].gateway: must be an IP address'],
    [chunk('addresses', { device: 'a', address: '10.0.0.1', prefixLength: 64 }), 'prefix longer'],
    [chunk('later', { 'a\0': 1 }), 'NUL'],
    [{ fact: 'later', json: `${'['.repeat(5000)}${']'.repeat(5000)}` }, 'nested more than 32'],
    [{ fact: 'later', json: ' '.repeat(LIMITS.chunkLength + 1) }, 'longer than'],
    [{ fact: 'routes', json: '{}' }, 'not a list'],
    [{ fact: 'routes', json: '[' }, 'not JSON'],
  ])('is refused with its cause (%#)', (bad, cause) => {
    expect(() => parseChunk(bad)).toThrow(cause);
  });
});
