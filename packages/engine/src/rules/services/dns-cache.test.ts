import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { capture, commandsOf, EVERY_NODE, textOf, withPodStatus } from '../../testing/index.ts';

const [LINK_LOCAL, SERVICE] = ['169.254.25.10', '10.233.0.10'];
const isCache = ({ name }) => name.startsWith('nodelocaldns');
const isLookUp = ({ kind }) => kind === 'dns' || kind === 'dns-upstream';
const resolver = (...nameservers) => [{ nameservers, search: [] }];

/** The cache on os-2 crashes, and its pods' look-ups fail. Every node has a real resolver. */
const crashing = () => capture('node-local-dns-loop-edited').set(EVERY_NODE, 'resolver', resolver('192.168.120.1'));
const running = (cluster) => cluster.updateCluster('pods', isCache, { status: 'Running', ready: true, restarts: 0 });
const editCorefile = (cluster, name, from, to) =>
  cluster.editCluster('configMaps', (maps) =>
    maps.map((map) =>
      map.name === name ? { ...map, data: { Corefile: map.data.Corefile.replaceAll(from, to) } } : map,
    ),
  );
const askingService = (cluster) =>
  cluster
    .update(EVERY_NODE, 'probes', isLookUp, { address: SERVICE })
    .set(EVERY_NODE, 'podResolver', resolver(SERVICE));
const takingOver = (cluster) =>
  askingService(cluster).updateCluster('pods', isCache, {
    containers: [{ name: 'cache', args: ['-localip', `${LINK_LOCAL},${SERVICE}`] }],
  });
const bare = (cluster) =>
  askingService(cluster)
    .remove(EVERY_NODE, 'addresses', ({ device }) => device === 'nodelocaldns')
    .removeFromCluster('configMaps', isCache);

const MODES = [
  ['at a link-local address', (cluster) => cluster],
  [
    "at the service's address",
    (cluster) => editCorefile(takingOver(cluster), 'nodelocaldns', SERVICE, '__PILLAR__CLUSTER__DNS__'),
  ],
  [
    "behind Cilium's redirect",
    (cluster) => bare(cluster).updateCluster('pods', isCache, { hostNetwork: false, containers: [] }),
  ],
  [
    'in a pasted table',
    (cluster) => bare(cluster).updateCluster('pods', isCache, { hostNetwork: undefined, containers: undefined }),
  ],
];

describe.each(MODES)('a node-local cache %s', (_, inMode) => {
  it('is dead', () => {
    expect(inMode(crashing()).alarms()).toMatchObject([{ rule: 'dns-down', nodes: ['os-2'], confidence: 'confirmed' }]);
  });

  it('may loop through a loopback resolver', () => {
    const alarms = inMode(crashing()).set('os-2', 'resolver', resolver('127.0.0.53')).alarms();

    expect(alarms).toMatchObject([{ rule: 'dns-loop', nodes: ['os-2'] }]);
    expect(alarms[0].confidence).not.toBe('confirmed');
  });

  it('is healthy beside a stub resolver', () => {
    const cluster = inMode(running(capture('node-local-dns-loop-edited'))).pass({ kind: ['dns', 'dns-upstream'] });

    expect(cluster.diagnose().findings).toEqual([]);
  });
});

describe('a node-local cache', () => {
  it('is sure of a loop that its own Corefile shows', () => {
    const outside = editCorefile(crashing(), 'nodelocaldns', '/etc/resolv.conf', LINK_LOCAL);

    expect(outside.alarms()).toMatchObject([{ rule: 'dns-loop', confidence: 'confirmed' }]);
    expect(takingOver(crashing()).finding('dns-loop').summary).toContain(
      `forwards cluster names to ${SERVICE}, which is itself`,
    );
  });

  it('finds a loop that runs through CoreDNS, and spares the same way where it ends at a real resolver', () => {
    const throughServers = () => editCorefile(crashing(), 'nodelocaldns', '/etc/resolv.conf', SERVICE);

    expect(throughServers().set('os-1', 'resolver', resolver(LINK_LOCAL)).finding('dns-loop').summary).toContain(
      'CoreDNS sends them back',
    );
    expect(throughServers().verdicts()).toEqual(['dns-down: os-2']);
  });

  it('does not suspect a loop where the pod never starts, or its port is taken', () => {
    const stubbed = () => capture('node-local-dns-loop-edited');
    const taken = stubbed().add('os-2', 'sockets', { protocol: 'udp', address: '*', port: 53 });

    expect(withPodStatus(stubbed(), 'nodelocaldns', 'ImagePullBackOff', 'os-2').verdicts()).toEqual(['dns-down: os-2']);
    expect(taken.verdicts()).toEqual(['dns-down: os-2']);
    expect(textOf(taken.finding('dns-down'))).toContain('port 53 of every address');
  });

  it('names a node that lacks its pod', () => {
    const cluster = crashing().removeFromCluster('pods', (pod) => isCache(pod) && pod.node === 'os-2');

    expect(textOf(cluster.finding('dns-down'))).toContain('os-2 has no pod of the cache');
  });

  it('is only likely at fault while it runs, and not at all when the servers are down', () => {
    const serversDown = withPodStatus(running(crashing()), 'coredns', 'OOMKilled').fail({
      kind: ['dns', 'dns-direct'],
    });

    expect(running(crashing()).alarms()).toMatchObject([{ nodes: ['os-2'], confidence: 'likely' }]);
    expect(serversDown.verdicts()).toEqual(['dns-down: os-1']);
  });

  it('is blamed for outside names, which it forwards itself', () => {
    const cluster = running(crashing()).pass({ kind: 'dns' }).live();

    expect(cluster.alarms()).toMatchObject([
      { nodes: ['os-2'], summary: 'Outside names do not resolve through the node-local cache.' },
    ]);
  });

  it("has only the root zone's forward changed by the fix", () => {
    const cluster = editCorefile(crashing(), 'nodelocaldns', '/etc/resolv.conf', LINK_LOCAL);
    const map = cluster.cluster.configMaps.find(isCache);
    const [, program] = /^jq '(.*)' \S+ \|/m.exec(commandsOf(cluster.finding('dns-loop')));

    const edited = JSON.parse(execFileSync('jq', [program], { input: JSON.stringify(map) }));

    expect(edited.data.Corefile).toBe(map.data.Corefile.replace(`forward . ${LINK_LOCAL}`, 'forward . 192.168.120.1 '));
  });
});
