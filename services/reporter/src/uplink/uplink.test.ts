import { gzipSync } from 'node:zlib';
import type { NodeEntries } from '@podpath/snapshot/wire';
import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { log } from '../support/log.ts';
import { StandInService } from '../testing/stand-in-service.ts';
import { MAX_BACKLOG_CHANGES } from './ledger.ts';
import { Uplink } from './uplink.ts';

let stop: AbortController;

beforeEach(() => {
  stop = new AbortController();
  vi.useFakeTimers();
  vi.spyOn(log, 'info').mockReturnValue();
  vi.spyOn(log, 'warn').mockReturnValue();
});

afterEach(() => {
  stop.abort();
  vi.useRealTimers();
  vi.restoreAllMocks();
});

function start(service = new StandInService(), node = 'a', afterReceipt = () => {}) {
  const times: number[] = [];
  const post = async (report) => {
    times.push(Date.now());
    const text = JSON.stringify(report);
    const answer = service.receive(JSON.parse(text), gzipSync(text).length);
    afterReceipt();
    return answer;
  };
  const uplink = new Uplink<NodeEntries>(post, { particulars: () => ({ kind: 'node', node }) }, stop.signal);
  void uplink.run();
  return { service, uplink, times };
}

const pass = (seconds: number) => vi.advanceTimersByTimeAsync(seconds * 1000);
const sysctl = (value: number) => ({ sysctls: [{ key: 'net.netfilter.nf_conntrack_max', value: `${value}` }] });
const valuesIn = (service: StandInService) =>
  service.history('a').map(({ facts }) => Number(service.entries('a', 'sysctls', facts)[0]?.value));

function peerTables(count: number) {
  const peers = Array.from({ length: count }, (_, index) => ({
    subnet: `10.${index >> 8}.${index & 255}.0`,
    mac: `02:00:00:00:${(0x10000 + index).toString(16).slice(1).replace(/../, '$&:')}`,
    host: `172.16.${index >> 8}.${index & 255}`,
  }));
  const device = 'flannel.1';
  return {
    routes: peers.map(({ subnet }) => ({ destination: `${subnet}/24`, gateway: subnet, device })),
    neighbours: peers.map(({ subnet, mac }) => ({ address: subnet, device, mac, state: 'PERMANENT' })),
    fdb: peers.map(({ mac, host }) => ({ mac, device, destination: host })),
  };
}

describe('the uplink', () => {
  it('sends everything once, then only what changed, and otherwise a heartbeat', async () => {
    const { service, uplink } = start();
    uplink.update({ ...sysctl(1), fdb: { notCollected: 'bridge is not installed' } });
    await pass(1);
    uplink.update(sysctl(1));
    await pass(1);
    expect(service.received).toHaveLength(1);
    uplink.update(sysctl(2));
    await pass(26);
    expect(service.history('a').map(({ changed }) => changed)).toEqual([['sysctls', 'fdb'], ['sysctls']]);
    expect(service.received.map(({ report }) => report.chunks?.length)).toEqual([1, 1, undefined]);
  });

  it('does not upload large tables that another node has sent', async () => {
    const { service, uplink } = start();
    uplink.update(peerTables(2000));
    await pass(1);
    start(service, 'b').uplink.update(peerTables(2000));
    await pass(1);
    expect(service.entries('b', 'routes')).toHaveLength(2000);
    expect(service.received.filter(({ source }) => source === 'b').map(({ report }) => report.chunks)).toEqual([
      undefined,
    ]);
  });

  it('pays under 10 kB when one node joins 500', async () => {
    const { service, uplink } = start();
    uplink.update(peerTables(500));
    await pass(1);
    service.received.length = 0;
    uplink.update(peerTables(501));
    await pass(1);
    expect(service.entries('a', 'fdb')).toHaveLength(501);
    expect(service.received.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(10_000);
  });

  it('sends chunks ahead when they are too many for one report', async () => {
    const { service, uplink } = start();
    const rules = ['-j ACCEPT '.repeat(50)];
    uplink.update({
      iptables: Array.from({ length: 5000 }, (_, index) => ({ table: 'nat', name: `C${index}`, rules })),
    });
    await pass(1);
    expect(service.entries('a', 'iptables')).toHaveLength(5000);
    expect(service.received.map(({ report }) => report.kind)).toEqual(['node', 'chunks', 'chunks', 'chunks', 'node']);
  });

  it('restates everything, backlog included, to a service that has lost it', async () => {
    const { service, uplink } = start();
    uplink.update({ ...sysctl(1), ...peerTables(3) });
    await pass(1);
    service.manifests.clear();
    service.chunks.clear();
    uplink.update(sysctl(2));
    uplink.update(sysctl(3));
    await pass(1);
    expect(valuesIn(service)).toEqual([1, 2, 3]);
    expect(service.entries('a', 'routes')).toHaveLength(3);
  });

  it('repeats a report whose answer was lost, and it counts once', async () => {
    const loseOnce = vi.fn().mockImplementationOnce(() => {
      throw new Error('connection reset');
    });
    const { service, uplink } = start(undefined, 'a', loseOnce);
    uplink.update(sysctl(1));
    await pass(2);
    expect(service.received).toHaveLength(2);
    expect(valuesIn(service)).toEqual([1]);
  });

  it('backs off through an outage, keeping the newest changes and the present state', async () => {
    const { service, uplink, times } = start();
    service.interfere = () => ({ status: 503, body: {} });
    uplink.update(peerTables(3));
    for (let value = 1; value <= 300; value++) {
      uplink.update(sysctl(value));
      await pass(1);
    }
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    expect(gaps[0]).toBeLessThanOrEqual(1000);
    expect(gaps.slice(5).every((gap) => gap >= 15_000 && gap <= 30_000)).toBe(true);
    expect(new Set(gaps.slice(5)).size).toBeGreaterThan(1);

    service.interfere = () => undefined;
    await pass(30);
    expect(valuesIn(service)).toEqual(Array.from({ length: MAX_BACKLOG_CHANGES }, (_, index) => 201 + index));
    expect(service.entries('a', 'routes')).toHaveLength(3);
  });

  it('waits as long as a 429 asks, whatever changes meanwhile', async () => {
    const { service, uplink } = start();
    service.interfere = () => ({ status: 429, body: {}, retryAfterMs: 60_000 });
    uplink.update(sysctl(1));
    await pass(1);
    service.interfere = () => undefined;
    uplink.update(sysctl(2));
    await pass(58);
    expect(service.received).toHaveLength(1);
    await pass(3);
    expect(valuesIn(service)).toEqual([1, 2]);
  });

  it.each([
    [200, {}, 'the service answered 200'],
    [
      401,
      { code: 'unknown-token', detail: 'No cluster has it' },
      'the service answered 401: unknown-token: No cluster has it',
    ],
    [409, { code: 'cluster-mismatch' }, 'the service answered 409: cluster-mismatch'],
  ])('keeps its changes, and says why, on a %i that acknowledges nothing', async (status, body, reason) => {
    const { service, uplink } = start();
    service.interfere = () => ({ status, body });
    uplink.update(sysctl(1));
    await pass(0.4);
    expect(service.received).toHaveLength(1);
    expect(log.warn).toHaveBeenCalledWith('a report was not delivered', expect.objectContaining({ reason }));
    service.interfere = () => undefined;
    await pass(2);
    expect(valuesIn(service)).toEqual([1]);
  });

  it('gets past a change that the service refuses', async () => {
    const { service, uplink } = start();
    service.interfere = ({ chunks }) =>
      chunks?.some(({ json }) => json.includes('666')) ? { status: 422, body: {} } : undefined;
    uplink.update(sysctl(666));
    await pass(1);
    uplink.update(sysctl(2));
    await pass(10);
    expect(valuesIn(service)).toEqual([2]);
  });
});
