import { expect, it } from 'vitest';
import { capture } from '../../testing/index.ts';

const RULE = 'peer-entry-missing';
const [PROBE_POD, APPLICATION] = ['10.244.0.132', '10.244.0.75'];
const of = (address) => (entry) => entry.prefix === `${address}/32`;
const healthy = () => capture('cilium-real-apps');
const pingFails = { from: 'node-1', to: 'node-3', kind: 'pod-icmp' } as const;

it('names the node whose entry is wrong, also for the replies that it loses', () => {
  const stale = capture('cilium-real-stale-ipcache');
  expect(stale.verdicts()).toEqual([`${RULE}: node-1`]);
  expect(stale.finding(RULE)).toMatchObject({ confidence: 'confirmed', impact: { failingPaths: 9 } });
});

it('warns of a wrong entry that no probe tries', () => {
  const finding = healthy().update('node-2', 'ipcache', of(APPLICATION), { endpoint: '192.168.60.77' }).finding(RULE);
  expect(finding).toMatchObject({ severity: 'warning', confidence: 'likely', nodes: ['node-2'] });
});

it("finds a whole range that leads astray in a reporter's summary", () => {
  const cluster = capture('cilium-real-stale-ipcache')
    .set('node-1', 'ipcache', [{ prefix: '10.244.0.0/24', endpoint: '192.168.60.99' }])
    .live();
  expect(cluster.verdicts()).toEqual([`${RULE}: node-1`]);
  expect(cluster.finding(RULE).evidence[0].text).toContain('for 10.244.0.0/24 to 192.168.60.99');
});

it.each([
  ['is absent', (cluster) => cluster.remove('node-1', 'ipcache', of(PROBE_POD))],
  ['has another identity', (cluster) => cluster.update('node-1', 'ipcache', of(PROBE_POD), { identity: 999 })],
])('suspects an entry that %s only if probes to its pod fail', (_, spoil) => {
  expect(spoil(healthy()).verdicts()).toEqual([]);
  expect(spoil(healthy()).fail(pingFails).finding(RULE)).toMatchObject({ nodes: ['node-1'], confidence: 'likely' });
});

it('raises no alarm over an entry of a deleted pod, or one that passing probes overrule', () => {
  const left = { prefix: '10.244.0.250/32', identity: 999, endpoint: '192.168.60.99' };
  expect(healthy().add('node-1', 'ipcache', left).finding(RULE)).toBeUndefined();
  expect(healthy().update('node-1', 'ipcache', of(PROBE_POD), { endpoint: '192.168.60.99' }).verdicts()).toEqual([]);
});

it('also restarts the agent that published what every peer has', () => {
  const cluster = healthy().update(['node-1', 'node-2'], 'ipcache', of(APPLICATION), { endpoint: '192.168.60.77' });
  expect(cluster.finding(RULE).fix.at(-1).commands).toHaveLength(3);
});
