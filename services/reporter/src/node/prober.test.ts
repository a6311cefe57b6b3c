import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { PlannedPeer } from '@podpath/snapshot/wire';
import { afterAll, describe, expect, it, vi } from 'vitest';
import type { Job, Target } from '../probing/target.ts';
import { PassRecord } from './pass-record.ts';
import { Prober } from './prober.ts';
import { Results } from './results.ts';
import { planTargets } from './targets.ts';

const scratch = mkdtempSync(join(tmpdir(), 'podpath-prober-'));
afterAll(() => rmSync(scratch, { recursive: true }));

function peer(number: number, more: Partial<PlannedPeer> = {}): PlannedPeer {
  return {
    node: `n${number}`,
    podAddresses: [`10.244.${number}.5`],
    podPort: 9788,
    hostAddresses: [`10.0.0.${number}`],
    hostPort: 9787,
    tunnel: { port: 8472, vni: 1, mac: '02:00:00:00:00:01', address: `10.244.${number}.0` },
    ...more,
  };
}

/** A node on a network that loses whatever `isLost` selects. */
class Simulation {
  isLost: (target: Target, job: Job) => boolean = () => false;
  measuredLoss = 0;
  sent: Job[] = [];
  readonly record: PassRecord;
  readonly results: Results;
  readonly prober: Prober;

  constructor(peers: PlannedPeer[], runDir = mkdtempSync(join(scratch, 'run-')), bootId = 'boot') {
    this.record = new PassRecord(runDir, bootId);
    this.results = new Results(this.record);
    const dispatch = (jobs: Job[]) => {
      this.sent.push(...jobs);
      return jobs.map(async (job) => ({ passed: job.target.kind === 'tunnel' || !this.isLost(job.target, job) }));
    };
    this.prober = new Prober(this.results, dispatch, {
      onSample() {},
      onSurprise() {},
      lossTowards: () => this.measuredLoss,
    });
    this.plan(peers);
  }

  plan(peers: PlannedPeer[], gateway = '10.244.0.1') {
    const podResolver = [{ nameservers: ['10.96.0.10'], search: ['svc.corp.internal'] }];
    this.results.retarget(
      planTargets({
        node: 'self',
        options: {
          hostPort: 9787,
          allowedCidrs: [],
          skipped: [],
          egress: { host: 'example.com', port: 443 },
          upstreamName: 'example.com',
        },
        plan: { id: '1', key: 'k', peers, tunnel: { sourceAddress: '10.244.0.0' }, dnsEndpoints: [] },
        pod: {
          port: 9788,
          addresses: ['10.244.0.5'],
          gateways: [gateway],
          mtu: 1450,
          canPing: true,
          facts: { podResolver },
        },
        hostAddresses: ['10.0.0.100', '10.244.0.1'],
      }),
    );
  }

  /** Returns whether there was news. */
  async round() {
    this.sent = [];
    const changed = await this.prober.round();
    if (changed.length > 0) await this.prober.sweep(changed, new Map());
    return changed.length > 0;
  }

  with(result: string) {
    const matching = this.results.toFact().filter((probe) => probe.result === result);
    return matching.map(({ kind, to, neverPassed }) => `${kind} ${to ?? '-'}${neverPassed ? ' never' : ''}`);
  }
}

const sixteen = Array.from({ length: 16 }, (_, index) => peer(index + 1));

async function healthy(peers: PlannedPeer[]) {
  const node = new Simulation(peers);
  expect(await node.round()).toBe(false);
  return node;
}

describe('probing', () => {
  it('starts with every kind but tunnel, and then costs little more than pod', async () => {
    const node = await healthy(sixteen);
    expect(node.with('ok')).toHaveLength(16 * 6 + 3);
    await node.round();
    expect(node.sent.filter(({ target }) => target.kind === 'pod')).toHaveLength(17);
    expect(node.sent.length).toBeLessThanOrEqual(32);
  });

  it("tries every peer with a kind that a caller's sweep finds failing, so that the caller is not blamed", async () => {
    const node = await healthy([peer(1), peer(2), peer(3)]);
    node.isLost = ({ kind }) => kind === 'pod-large';
    await node.prober.sweep([], new Map([['n2', { failing: true }]]));
    expect(node.with('fail')).toEqual(['pod-large n1', 'pod-large n2', 'pod-large n3']);
  });

  it('counts a machine as lost only when the last of its addresses stops answering', async () => {
    const node = await healthy([peer(1, { hostAddresses: ['10.0.0.1', '10.1.0.1'] }), peer(2)]);
    const reached = node.results.reachedHosts();
    node.isLost = ({ to, address }) => to !== undefined && address !== '10.1.0.1';
    await node.round();
    expect(node.results.hostsLostSince(reached)).toEqual(['n2']);
  });

  it("fills the pod's MTU, and asks for the cluster's own domain", async () => {
    const targets = (await healthy([peer(1)])).sent.map(({ target }) => target);
    expect(targets).toContainEqual(expect.objectContaining({ kind: 'pod-large', bytes: 1422 }));
    expect(targets).toContainEqual(
      expect.objectContaining({ kind: 'dns', name: 'kubernetes.default.svc.corp.internal' }),
    );
  });

  it("aims at the node's own address where the gateway belongs to nobody", async () => {
    const node = await healthy([]);
    node.plan([], '169.254.1.1');
    await node.round();
    expect(node.results.toFact()).toContainEqual({ kind: 'pod', to: 'self', address: '10.0.0.100', result: 'ok' });
  });

  it('takes lost packets that a burst does not confirm for nothing', async () => {
    const node = await healthy(sixteen);
    node.isLost = (_, job) => job.attempts === 1;
    expect(await node.round()).toBe(false);
    expect(node.with('fail')).toEqual([]);
  });

  it('believes a failure only after a long burst, and spends few tries on the kinds that share a dead path', async () => {
    const node = await healthy(sixteen);
    node.isLost = ({ to }, { attempts }) => to === 'n3' && attempts < 50;
    for (let round = 0; round < 30; round++) expect(await node.round()).toBe(false);

    node.isLost = ({ to }) => to !== undefined && to !== 'self';
    await node.round();
    const long = node.sent.filter(({ attempts, target }) => attempts > 50 && node.isLost(target));
    expect(node.with('fail')).toHaveLength(16 * 6);
    expect(long.filter(({ target }) => target.kind === 'pod-icmp').length).toBeLessThanOrEqual(1);
  });

  it('sits out the seconds in which a lossy path loses its ARP requests, but not a lasting silence', async () => {
    const uptime = vi.spyOn(process, 'uptime').mockReturnValue(0);
    const node = await healthy([peer(1)]);
    node.measuredLoss = 0.7;
    node.isLost = ({ to }) => to === 'n1';
    for (const seconds of [0, 10, 20]) {
      uptime.mockReturnValue(seconds);
      expect(await node.round()).toBe(false);
    }
    uptime.mockReturnValue(30);
    await node.round();
    uptime.mockRestore();
    expect(node.with('fail')).toContain('pod n1');
  });

  it('has the whole picture of a failure, and of its end, after one round, and wakes only that peer', async () => {
    const node = await healthy(sixteen);
    node.isLost = ({ kind, to }) => to === 'n3' && kind !== 'host';
    await node.round();
    expect(node.with('fail')).toEqual(['host-pod n3', 'pod n3', 'pod-icmp n3', 'pod-large n3', 'pod-udp n3']);
    expect(node.with('sent')).toEqual(['tunnel n3']);
    expect(new Set(node.sent.filter(({ wake }) => wake).map(({ target }) => target.to))).toEqual(new Set(['n3']));

    node.isLost = () => false;
    await node.round();
    expect([...node.with('fail'), ...node.with('sent')]).toEqual([]);
  });

  it('finds a black hole towards every peer at once, and sends no tunnel frame for it', async () => {
    const node = await healthy(sixteen);
    node.isLost = ({ kind }) => kind === 'pod-large';
    await node.round();
    expect(node.with('fail')).toHaveLength(16);
    expect(node.sent.filter(({ target }) => target.kind === 'tunnel')).toEqual([]);
  });

  it('finds a black hole towards any one of 16 peers within two rounds', async () => {
    for (const { node: name } of sixteen) {
      const node = await healthy(sixteen);
      node.isLost = ({ kind, to }) => kind === 'pod-large' && to === name;
      for (let round = 0; round < 2; round++) await node.round();
      expect(node.with('fail')).toEqual([`pod-large ${name}`]);
    }
  });

  it('sends tunnel frames for a peer that says its probes fail, and does not wake it back', async () => {
    const node = await healthy([peer(1), peer(2)]);
    node.sent = [];
    await node.prober.sweep([], new Map([['n2', { failing: true }]]));
    expect(node.sent.filter(({ target }) => target.kind === 'tunnel').map(({ target }) => target.to)).toEqual(['n2']);
    expect(node.sent.filter(({ wake }) => wake)).toEqual([]);
    expect(node.with('sent')).toEqual([]);
  });

  it('soon tries again what failed before a peer was ready, and in the end leaves a filtered port to its turn', async () => {
    const node = new Simulation(sixteen);
    node.isLost = ({ kind, to }) => kind === 'host-pod' && to === 'n11';
    await node.round();
    expect(node.with('fail')).toEqual(['host-pod n11 never']);
    node.isLost = () => false;
    await node.round();
    expect(node.with('fail')).toEqual([]);

    const filtered = new Simulation(sixteen);
    filtered.isLost = ({ kind }) => kind === 'host';
    for (let round = 0; round < 20; round++) await filtered.round();
    expect(filtered.sent.filter(({ target }) => target.kind === 'host').length).toBeLessThanOrEqual(1);
  });

  it('makes no news of a rotation, even where UDP and the host port are filtered', async () => {
    const node = new Simulation([peer(1)]);
    node.isLost = ({ kind }) => ['pod-udp', 'pod-large', 'host'].includes(kind);
    await node.round();
    const before = node.results.toFact();
    node.plan([peer(1), peer(2, { rotating: true })]);
    for (let round = 0; round < 12; round++) expect(await node.round()).toBe(false);
    expect(node.results.toFact()).toEqual(before);
  });

  it('shows a rotating peer while it fails, and forgets a peer that leaves the plan', async () => {
    const node = await healthy([peer(1), peer(2, { rotating: true })]);
    node.isLost = ({ kind, to }) => kind === 'pod' && to === 'n2';
    await node.round();
    expect(node.with('fail')).toEqual(['pod n2']);
    expect(node.with('ok')).toContain('host n2');
    node.plan([peer(1)]);
    expect(JSON.stringify(node.results.toFact())).not.toContain('n2');
  });

  it("does not blame the network for a host firewall that has always closed the reporter's port", async () => {
    const node = new Simulation([peer(1)]);
    node.isLost = ({ to }) => to === 'self';
    await node.round();
    expect(node.with('fail')).toEqual([]);
  });

  it.each([
    ['boot', 'pod n1'],
    ['next boot', 'pod n1 never'],
  ])(
    "remembers what has passed across a restart and the peer's new pod, but not a reboot: %s",
    async (bootId, expected) => {
      const runDir = mkdtempSync(join(scratch, 'run-'));
      const before = new Simulation([peer(1)], runDir);
      await before.round();
      before.record.save();
      const after = new Simulation([peer(1, { podAddresses: ['10.244.1.99'] })], runDir, bootId);
      after.isLost = ({ kind, to }) => kind === 'pod' && to === 'n1';
      await after.round();
      expect(after.with('fail')).toEqual([expected]);
    },
  );
});
