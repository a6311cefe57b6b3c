import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { ECHO_PORT } from '../lab/cluster/addons.ts';
import { INTERNET_ADDRESS, Lab, NEEDS_NETWORK, oneLan, waitFor } from '../lab/index.ts';
import { describeWith, FULL } from '../support/requirements.ts';
import { Fleet, REPORTER } from './fleet.ts';

const programs = [...(NEEDS_NETWORK.programs ?? []), 'setpriv', 'nft'];

describeWith({ root: true, programs }, 'the node reporter and its probe', () => {
  const lab = new Lab();
  let fleet: Fleet;
  const host = (node: string) => fleet.cluster.node(node).host;
  const settings = () =>
    host('node-1').sh('ip link; ip route show table all; ip rule; nft -s list ruleset; sysctl -a -r "^net.ipv4.conf"');
  let settingsBefore: string;

  /** Runs `act`, and returns the first change of the node's `probes` after it. */
  async function nextProbes(node: string, act: () => Promise<unknown>) {
    const { service } = fleet;
    const seen = service.history(node).length;
    await act();
    const { facts } = await waitFor('new results', () =>
      service
        .history(node)
        .slice(seen)
        .find(({ changed }) => changed.includes('probes')),
    );
    const probes = service.entries(node, 'probes', facts);
    const having = (result: string) =>
      probes.filter((probe) => probe.result === result).map(({ kind, to }) => `${kind} ${to}`);
    return { facts, probes, having };
  }

  beforeAll(async () => {
    fleet = await Fleet.prepare(lab, oneLan(2, { controlPlane: false }));
    settingsBefore = await settings();
    await fleet.deploy({ PODPATH_EGRESS_TARGET: `${INTERNET_ADDRESS}:${ECHO_PORT}` });
    await fleet.settle();
  });
  afterAll(() => lab.close());

  it('change no setting of the node, and say nothing new while it is quiet', async () => {
    const { received } = fleet.service;
    const seen = received.length;
    await waitFor('some reports', () => received.length >= seen + 4);
    expect(received.slice(seen).filter(({ report, bytes }) => report.changes || bytes > 2000)).toEqual([]);
    // The probe's own link is the one thing that is new.
    expect((await settings()).split('\n')).toEqual(expect.arrayContaining(settingsBefore.split('\n')));
  });

  it('report a failure together with its cause, from both ends, and likewise its end', async () => {
    const rule = 'INPUT -p udp --dport 8472 -j DROP';
    const failure = await nextProbes('node-2', () => host('node-2').sh(`iptables -I ${rule}`));
    expect(JSON.stringify(failure.facts.iptables)).toContain('--dport 8472 -j DROP');
    expect(failure.having('fail')).toEqual(
      ['host-pod', 'pod', 'pod-icmp', 'pod-large', 'pod-udp'].map((kind) => `${kind} node-1`),
    );
    expect(failure.having('ok')).toEqual(['egress undefined', 'host node-1', 'pod node-2']);
    expect(failure.having('sent')).toEqual(['tunnel node-1']);
    expect(failure.probes.filter(({ neverPassed }) => neverPassed)).toEqual([]);

    const heardFrames = (node: string) => fleet.service.entries(node, 'heard').filter(({ kind }) => kind === 'tunnel');
    await waitFor(
      'the other end',
      () => fleet.probes('node-1', { kind: 'tunnel' }).length > 0 && heardFrames('node-1').length > 0,
    );
    expect(heardFrames('node-1')).toEqual([{ kind: 'tunnel', from: 'node-2', address: '10.20.0.11' }]);
    expect(heardFrames('node-2')).toEqual([]);

    const recovery = await nextProbes('node-2', () => host('node-2').sh(`iptables -D ${rule}`));
    expect(JSON.stringify(recovery.facts.iptables)).not.toContain('8472');
    expect([...recovery.having('fail'), ...recovery.having('sent')]).toEqual([]);
    await fleet.settle();
  });

  it('notice a new route by event', async () => {
    await host('node-1').ip('route add blackhole 198.18.0.0/24');
    await waitFor('the route', () =>
      fleet.service.entries('node-1', 'routes').some(({ type }) => type === 'blackhole'),
    );
  });

  it('read native nftables, and not the tables of iptables a second time', async () => {
    await host('node-1').sh(
      "nft 'add table inet mine; add set inet mine s { type inet_service; }; add chain inet mine c'",
    );
    const { chunks } = JSON.parse(
      await host('node-1').run([...REPORTER, 'node', '--dry-run'], { env: { NODE_NAME: 'node-1' } }),
    );
    const objects = chunks.filter(({ fact }) => fact === 'nftables').flatMap(({ entries }) => entries);
    expect(objects.map(({ table, name }) => `${table} ${name}`)).toEqual(['mine c', 'mine s']);
  });

  if (FULL) {
    it('take a frozen probe for gone, and not for a fault of the network', async () => {
      const [probe] = fleet.cluster.workloads.pod('podpath-probe', 'node-2').processes;
      const seen = fleet.service.history('node-1').length;
      // nsenter, which the lab started it with, stops itself along with its child, and wakes it in turn.
      const nsenter = Number(/PPid:\s+(\d+)/.exec(readFileSync(`/proc/${probe.pid}/status`, 'utf8'))[1]);
      probe.signal('SIGSTOP');
      await waitFor('the probe to count as gone', () => !fleet.service.entries('node-2', 'probe')[0].running);
      process.kill(nsenter, 'SIGCONT');
      await fleet.settle();
      expect(JSON.stringify(fleet.service.history('node-1').slice(seen))).not.toContain('"fail"');
    });

    it('find an MTU black hole', async () => {
      let undo = async () => {};
      const failure = await nextProbes('node-2', async () => {
        undo = await fleet.cluster.network.limitPathMtu('node-2', 1400);
      });
      expect(failure.having('fail')).toEqual(['pod-large node-1']);
      await undo();
      await fleet.settle();
    });

    it('blame egress only while the host reaches the target', async () => {
      const toTarget = `-d ${INTERNET_ADDRESS} -p tcp --dport ${ECHO_PORT} -j DROP`;
      const losses = () =>
        fleet.service.received.findLast(({ source }) => source === 'node-1')?.report.samples.kinds.egress?.[1];
      await host('node-1').sh(`iptables -I OUTPUT ${toTarget}`, `iptables -I FORWARD ${toTarget}`);
      await waitFor('two lost rounds', () => losses() >= 2);
      expect(fleet.probes('node-1', { kind: 'egress' })).toMatchObject([{ result: 'ok' }]);
      await host('node-1').sh(`iptables -D OUTPUT ${toTarget}`);
      await waitFor('egress to fail', () => fleet.probes('node-1', { kind: 'egress', result: 'fail' }).length > 0);
      await host('node-1').sh(`iptables -D FORWARD ${toTarget}`);
      await fleet.settle();
    });
  }

  it('say what they cannot see without NET_ADMIN', async () => {
    const unprivileged = ['setpriv', '--bounding-set=-all', '--inh-caps=-all'];
    const output = await host('node-1').run([...unprivileged, ...REPORTER, 'node', '--dry-run'], {
      env: { NODE_NAME: 'node-1' },
    });
    const [{ facts }] = JSON.parse(output).changes;
    expect(facts.iptables).toEqual({ notCollected: 'iptables-nft-save needs root with NET_ADMIN' });
    expect(facts.nftables).toEqual({ notCollected: 'nft needs root with NET_ADMIN' });
    for (const fact of ['links', 'routes', 'rules', 'neighbours', 'fdb', 'sysctls'])
      expect(facts[fact]).toBeInstanceOf(Array);
  });

  it('report at once that the probe has gone, and drop its results', async () => {
    const [probe] = fleet.cluster.workloads.pod('podpath-probe', 'node-2').processes;
    const { facts, probes } = await nextProbes('node-2', async () => expect(await probe.stop()).toBe(0));
    expect(facts.probe).toEqual([{ running: false, podAddresses: [], hostPort: 9787 }]);
    expect(probes.map(({ kind }) => kind)).toEqual(['host', 'host-pod']);
  });

  it('send a last report on SIGTERM', async () => {
    const [reporter] = fleet.cluster.workloads.pod('podpath-node', 'node-1').processes;
    expect(await reporter.stop()).toBe(0);
    expect(fleet.service.entries('node-1', 'probe')).toMatchObject([{ running: false }]);
  });
});
