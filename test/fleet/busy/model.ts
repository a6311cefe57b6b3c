// A cluster of busy nodes: 5,000 services with 25,000 endpoints, and on each node 250 pods behind Calico's chains.
import {
  type ClusterEntries,
  type ClusterFacts,
  chunkFacts,
  entriesOf,
  type NodeEntries,
  type NodeFacts,
  type Route,
} from '@podpath/snapshot/wire';
import { hexOf, Machine } from '../machine.ts';
import { ClusterModel } from '../model.ts';
import { ownRoutes } from '../node-facts.ts';
import { slicesOf, type Workload } from '../services.ts';
import type { ProxyMode } from './kube-proxy.ts';
import { BusyRules, wholeRulesOf } from './rules.ts';
import { BUSY_PODS, BUSY_SERVICES, busyWorkloadsOf, ENDPOINTS_PER_SERVICE, endpointAt } from './workloads.ts';

/** The probe's pod has the first address that a pod can have. */
const FIRST_POD_HOST = 2;

const CANAL_FILE = {
  name: '10-canal.conflist',
  config: { name: 'k8s-pod-network', plugins: [{ type: 'calico', ipam: { type: 'host-local' } }, { type: 'portmap' }] },
};

class BusyMachine extends Machine {
  #devices: string[] | undefined;
  #replaced = 0;

  /** In the order of their addresses. The same list until a pod is replaced. */
  override get podDevices(): string[] {
    this.#devices ??= Array.from({ length: BUSY_PODS }, (_, pod) => `cali${hexOf(`${this.name} ${pod}`, 11)}`);
    return this.#devices;
  }

  replacePodAt(address: string): void {
    const place = Number(address.slice(address.lastIndexOf('.') + 1)) - FIRST_POD_HOST;
    this.#devices = this.podDevices.with(place, `cali${hexOf(`${this.name} new ${this.#replaced++}`, 11)}`);
  }
}

export class BusyModel extends ClusterModel {
  readonly mode: ProxyMode;
  workloads: readonly Workload[];
  readonly #rules: BusyRules;
  readonly #settled: ClusterFacts;
  #replaced = 0;

  constructor(nodes: number, mode: ProxyMode = 'iptables', services = BUSY_SERVICES) {
    super(nodes, 0, (index) => new BusyMachine(index));
    this.mode = mode;
    this.workloads = busyWorkloadsOf(this.machines, services);
    this.#rules = new BusyRules(mode, this.workloads);
    this.#settled = super.clusterFacts(this.workloads);
  }

  override clusterFacts(): ClusterFacts {
    return { ...this.#settled, ...chunkFacts<ClusterEntries>({ endpointSlices: this.workloads.flatMap(slicesOf) }) };
  }

  /** One pod of some application gives way to a new one. Returns the node on which the new one runs. */
  replaceEndpoint(): Machine {
    const applications = this.workloads.length - 2;
    const turn = this.#replaced++;
    // A prime step visits the applications in a scattered order.
    const index = 2 + ((turn * 7919) % applications);
    const old = this.workloads[index] as Workload;
    const endpoint = endpointAt(this.machines, applications * ENDPOINTS_PER_SERVICE + turn);
    const others = old.endpoints.slice(1).filter(({ address }) => address !== endpoint.address);
    this.workloads = this.workloads.with(index, { ...old, endpoints: [...others, endpoint] });
    const machine = this.machine(endpoint.node ?? '') as BusyMachine;
    machine.replacePodAt(endpoint.address);
    return machine;
  }

  rulesOf(machine: Machine): NodeFacts {
    return this.#rules.factsOf(machine, this.workloads);
  }

  /** Its rules before they are cut, in an order that `random` decides. */
  wholeRulesOf(machine: Machine, random = Math.random): ReturnType<typeof wholeRulesOf> {
    return wholeRulesOf(this.mode, machine, this.workloads, random);
  }

  override tablesOf(machine: Machine): NodeFacts {
    return { ...this.devicesOf(machine), ...this.rulesOf(machine) };
  }

  /** All but its rules, which a reporter reads far less often. Canal routes to each pod, and has no bridge. */
  devicesOf(machine: Machine): NodeFacts {
    const { iptables, nftables, ...small } = super.tablesOf(machine);
    const links = (entriesOf(small.links) ?? []).filter(({ name }) => name !== 'cni0');
    return {
      ...small,
      ...chunkFacts<NodeEntries>({
        links: links.map(({ master, ...link }) => (master ? { ...link, mac: 'ee:ee:ee:ee:ee:ee' } : link)),
        addresses: entriesOf(small.addresses)?.filter(({ device }) => device !== 'cni0'),
        sysctls: entriesOf(small.sysctls)?.filter(({ key }) => !key.includes('cni0')),
        podAddresses: entriesOf(small.podAddresses)?.map((address) => ({ ...address, prefixLength: 32 })),
        cniFiles: [CANAL_FILE],
      }),
    };
  }

  protected override ownRoutesOf(machine: Machine): Route[] {
    const toPods = machine.podDevices.map((device, pod) => ({
      destination: `${machine.podAddress(FIRST_POD_HOST + pod)}/32`,
      device,
      scope: 'link',
    }));
    return [...ownRoutes(machine).filter(({ device }) => device !== 'cni0'), ...toPods];
  }
}
