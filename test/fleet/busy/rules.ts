// A busy node's rule sets. Cutting 30,000 chains for each of 1,000 nodes would take minutes and gigabytes, so the
// services' chains are cut once, and a node's own chains are made again whenever they are asked for.
import { type Chunk, chunkEntries, type IptablesChain, type NftObject, type NodeFacts } from '@podpath/snapshot/wire';
import { LRUCache } from 'lru-cache';
import { memoize, memoizeLocally } from '../../../packages/engine/src/view/memo.ts';
import { type Machine, POD_RANGE } from '../machine.ts';
import { iptablesOf, type Workload } from '../services.ts';
import { CALICO_FRAME, podChainsOf } from './calico.ts';
import {
  iptablesChainsOf,
  nftChainsOf,
  nftFrameOf,
  nodePortAddresses,
  nodePortsChainOf,
  type ProxyMode,
  servicesChainOf,
} from './kube-proxy.ts';

const iptablesChains = memoize((workload: Workload) => iptablesChainsOf(workload, POD_RANGE));
const nftChains = memoize((workload: Workload) => nftChainsOf(workload, POD_RANGE));

/** What flannel, Calico and kube-proxy write whatever the pods are. */
function frameOf(mode: ProxyMode, workloads: readonly Workload[]): IptablesChain[] {
  const isWanted = (text: string): boolean => mode === 'iptables' || !text.includes('KUBE-');
  const fixed = iptablesOf([])
    .filter(({ name }) => isWanted(name) && name !== 'KUBE-SERVICES' && name !== 'KUBE-NODEPORTS')
    .map((chain) => ({
      ...chain,
      rules: [...(chain.name === 'FORWARD' ? ['-j cali-FORWARD'] : []), ...chain.rules.filter(isWanted)],
    }));
  return [...fixed, ...CALICO_FRAME, ...(mode === 'iptables' ? [nodePortsChainOf(workloads)] : [])];
}

function serviceChainsOf(workloads: readonly Workload[]): IptablesChain[] {
  return [servicesChainOf(workloads), ...workloads.flatMap(iptablesChains)];
}

function nftObjectsOf(workloads: readonly Workload[]): NftObject[] {
  return [...nftFrameOf(workloads), ...workloads.flatMap(nftChains)];
}

/** A node's rules as it would list them, with the services in an order of its own. */
export function wholeRulesOf(mode: ProxyMode, machine: Machine, workloads: readonly Workload[], random: () => number) {
  const shuffled = workloads
    .map((workload) => ({ workload, rank: random() }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ workload }) => workload);
  const own = [...frameOf(mode, shuffled), ...podChainsOf(machine.podDevices)];
  return mode === 'iptables'
    ? { iptables: [...own, ...serviceChainsOf(shuffled)], nftables: [] }
    : { iptables: own, nftables: [nodePortAddresses(machine.address), ...nftObjectsOf(shuffled)] };
}

const lastMade = new LRUCache<object, Chunk<IptablesChain>[]>({ max: 40 });

function ownChunksOf(frame: IptablesChain[], devices: readonly string[]): Chunk<IptablesChain>[] {
  const made = (): Chunk<IptablesChain>[] => {
    const chunks = lastMade.get(devices) ?? chunkEntries('iptables', [...frame, ...podChainsOf(devices)]);
    lastMade.set(devices, chunks);
    return chunks;
  };
  return made().map(({ hash }, index) => ({
    hash,
    get entries() {
      return made()[index]?.entries ?? [];
    },
  }));
}

/** The rules of one state of the services, for any node. */
export class BusyRules {
  readonly #mode: ProxyMode;
  readonly #frame: IptablesChain[];
  readonly #ownChunks = memoizeLocally((devices: readonly string[]) => ownChunksOf(this.#frame, devices));
  readonly #shared = memoizeLocally((workloads: readonly Workload[]) => {
    if (this.#mode === 'iptables')
      return { iptables: chunkEntries('iptables', serviceChainsOf(workloads)), nftables: [] };
    return { iptables: [], nftables: chunkEntries('nftables', nftObjectsOf(workloads)) };
  });

  constructor(mode: ProxyMode, workloads: readonly Workload[]) {
    this.#mode = mode;
    this.#frame = frameOf(mode, workloads);
  }

  /** The chunks that a reporter would cut from `wholeRulesOf`, given more than 200 services. */
  factsOf(machine: Machine, workloads: readonly Workload[]): NodeFacts {
    const { iptables, nftables } = this.#shared(workloads);
    const [frame, ...services] = nftables;
    const ownFrame = frame ? chunkEntries('nftables', [nodePortAddresses(machine.address), ...frame.entries]) : [];
    return {
      iptables: { chunks: [...this.#ownChunks(machine.podDevices), ...iptables] },
      nftables: { chunks: [...ownFrame, ...services] },
    };
  }
}
