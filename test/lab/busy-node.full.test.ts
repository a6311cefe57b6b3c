// Holds the simulator's busy node to what a real kube-proxy writes for the same 5,000 services.
import { parseIptablesSave, parseNftRuleset } from '@podpath/snapshot/parse';
import { chunkEntries } from '@podpath/snapshot/wire';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { iptablesChainsOf, nftChainsOf, nftFrameOf, servicesChainOf } from '../fleet/busy/kube-proxy.ts';
import { BUSY_SERVICES, busyWorkloadsOf } from '../fleet/busy/workloads.ts';
import { inParallel } from '../fleet/index.ts';
import { Machine } from '../fleet/machine.ts';
import { describeWith } from '../support/requirements.ts';
import { kubeProxy } from './cluster/addons.ts';
import { Cluster, Lab, NEEDS_CLUSTER, oneLan, waitFor } from './index.ts';
import { LAB_PATH, SCRATCH } from './sandbox/namespace.ts';

const PATIENCE_MS = 900_000;

/** iptables 1.8.9 takes many minutes to load 30,000 chains into nf_tables. Its legacy backend prints the same rules. */
const LEGACY = `${SCRATCH}/legacy`;

const machines = Array.from({ length: 1000 }, (_, index) => new Machine(index));
const workloads = busyWorkloadsOf(machines, BUSY_SERVICES)
  .slice(2)
  .map((workload) => ({ ...workload, address: workload.address.replace('10.43.', '10.96.') }));

const isSimulated = (text) => /application-|^10\.96\.[1-9]/.test(text);
const byName = (chains) => new Map(chains.map((chain) => [`${chain.family ?? chain.table} ${chain.name}`, chain]));
const hashesOf = (fact, entries) => chunkEntries(fact, entries).map(({ hash }) => hash);

/** Only the first that differ, since a difference of 30,000 chains would take minutes to print. */
function expectAmong(real, simulated) {
  const found = byName(real);
  const pairs = [...byName(simulated)].map(([name, chain]) => [found.get(name), chain]);
  const differing = pairs.filter(([a, b]) => JSON.stringify(a) !== JSON.stringify(b)).slice(0, 2);
  expect(differing.map(([a]) => a)).toEqual(differing.map(([, b]) => b));
}

describeWith(NEEDS_CLUSTER, 'a real kube-proxy with 5,000 services', () => {
  const lab = new Lab();
  let cluster: Cluster;
  afterAll(() => lab.close());

  beforeAll(async () => {
    cluster = await Cluster.start(lab, oneLan(2, { kubeProxy: false, dns: false }));
    const links = ['', '-save', '-restore'].flatMap((verb) =>
      ['iptables', 'ip6tables'].map((name) => `ln -sf "$(command -v xtables-legacy-multi)" ${LEGACY}/${name}${verb}`),
    );
    for (const { host } of cluster.nodes) await host.sh(`mkdir -p ${LEGACY}`, ...links);
    const create = (path, object) => cluster.kube.request('POST', path, object);
    for (const name of new Set(workloads.map(({ namespace }) => namespace)))
      await create('/api/v1/namespaces', { metadata: { name } });
    await inParallel(workloads, async ({ namespace, name, address, port, endpoints }) => {
      const ports = [{ name: 'main', port }];
      await create(`/api/v1/namespaces/${namespace}/services`, {
        metadata: { name },
        spec: { clusterIP: address, ports },
      });
      await create(`/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, {
        metadata: { name, labels: { 'kubernetes.io/service-name': name } },
        addressType: 'IPv4',
        ports,
        endpoints: endpoints.map((endpoint) => ({ addresses: [endpoint.address], conditions: { ready: true } })),
      });
    });
  }, PATIENCE_MS);

  /** Starts kube-proxy on both nodes, and reads what each has written. */
  async function dumps(mode, isWritten, list) {
    // The API server closes idle connections while a dump is being compared.
    await waitFor('the API', () => cluster.kube.get(cluster.nodes[0].ref));
    await cluster.workloads.deploy({
      ...kubeProxy(cluster, mode, { PATH: `${LEGACY}:${LAB_PATH}` }),
      name: `kube-proxy-${mode}`,
    });
    const texts = [];
    for (const { host, name } of cluster.nodes) {
      await waitFor(`the rules of ${name}`, () => host.sh(`sleep 5; ${isWritten}`), PATIENCE_MS);
      // The next kube-proxy needs its ports.
      for (const process of cluster.workloads.pod(`kube-proxy-${mode}`, name).processes) process.signal('SIGKILL');
      texts.push(await host.sh(list));
    }
    return texts;
  }

  it('writes the iptables rules that the simulator does, in an order of its own on each node', {
    timeout: PATIENCE_MS,
  }, async () => {
    const isWritten = 'iptables-legacy-save -t nat | grep -m1 application-';
    const [first, second] = (await dumps('iptables', isWritten, 'iptables-legacy-save')).map(parseIptablesSave);
    const simulated = workloads.flatMap((workload) => iptablesChainsOf(workload, cluster.ranges.pods[0]));
    expect(simulated).toHaveLength(30_000);
    expectAmong(first, simulated);
    expect(first.length - simulated.length).toBeLessThan(50);

    const portalsOf = (chains) => byName(chains).get('nat KUBE-SERVICES').rules.filter(isSimulated);
    expect(String(portalsOf(first)) === String(portalsOf(second))).toBe(false);
    expect(portalsOf(first).sort()).toEqual(portalsOf([servicesChainOf(workloads)]).sort());
    expect(hashesOf('iptables', first)).toEqual(hashesOf('iptables', second));
  });

  it('writes the nftables rules that the simulator does', { timeout: PATIENCE_MS }, async () => {
    const isWritten = 'nft list map ip kube-proxy service-ips | grep -m1 application-';
    const [first, second] = (await dumps('nftables', isWritten, 'nft list table ip kube-proxy')).map(parseNftRuleset);
    const simulated = [
      ...workloads.flatMap((workload) => nftChainsOf(workload, cluster.ranges.pods[0])),
      ...nftFrameOf(workloads),
    ];
    const withoutOthers = (object) =>
      'elements' in object ? { ...object, elements: object.elements.filter(isSimulated) } : object;
    expectAmong(first.map(withoutOthers), simulated);
    expect(first.length - simulated.length).toBeLessThan(50);
    // Only the chunk with the node's own address differs.
    const others = new Set(hashesOf('nftables', second));
    expect(hashesOf('nftables', first).filter((hash) => !others.has(hash))).toHaveLength(1);
  });
});
