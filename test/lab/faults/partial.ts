// Faults under which most traffic still gets through.
import { ECHO_PORT } from '../cluster/addons.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { type Direction, delayFrames, dropShare, loseFrames, loseIntoLan } from '../network/impairments.ts';
import { INTERNET_ADDRESS } from '../network/topology.ts';
import { NODE_REPORTER, PROBE } from '../podpath/reporters.ts';
import type { Fault } from './fault.ts';

const PARTIAL = { sparesTraffic: true, mendedByHand: true } as const;

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function fabricLoses(node: string, direction: Direction, share: number): Fault {
  return {
    ...PARTIAL,
    story: `the fabric loses ${percent(share)} of the packets ${direction} ${node}`,
    rule: 'packet-loss',
    nodes: [node],
    inject: ({ network }) => loseFrames(network, node, direction, share),
  };
}

/** The zone has a LAN of its own, by the same name. */
export function zoneLinkLoses(zone: string, nodes: string[], share: number): Fault {
  return {
    ...PARTIAL,
    story: `the link into ${zone} loses ${percent(share)} of its packets`,
    rule: 'packet-loss',
    nodes,
    inject: ({ network }) => loseIntoLan(network, zone, share),
  };
}

export function fabricDelays(node: string, ms: number): Fault {
  return {
    ...PARTIAL,
    story: `packets to ${node} take ${ms} ms longer`,
    rule: 'high-latency',
    nodes: [node],
    inject: ({ network }) => delayFrames(network, node, ms),
  };
}

export function dnsPodDrops(node: string, share: number): Fault<Cluster> {
  return {
    ...PARTIAL,
    story: `the DNS pod on ${node} drops ${percent(share)} of its queries`,
    rule: 'dns-degraded',
    nodes: [node],
    inject: ({ workloads }) => dropShare(workloads.pod('coredns', node).sandbox, 'inet input', 'udp dport 53', share),
  };
}

/** The lab leaves the machine's cgroups alone, so signals take the CPU away for nine tenths of each second. */
export function cpuRunsShort(node: string): Fault<Cluster> {
  return {
    ...PARTIAL,
    story: `${node} is so short of CPU that its processes wait most of a second`,
    rule: 'node-starved',
    nodes: [node],
    async inject({ workloads }) {
      const processes = [NODE_REPORTER, PROBE].flatMap((workload) => workloads.pod(workload, node).processes);
      const signalAll = (signal: NodeJS.Signals): void => {
        for (const one of processes) one.signal(signal);
      };
      let ticks = 0;
      const timer = setInterval(() => signalAll(++ticks % 10 === 0 ? 'SIGCONT' : 'SIGSTOP'), 100);
      return async () => {
        clearInterval(timer);
        signalAll('SIGCONT');
      };
    },
  };
}

/** For `PODPATH_CHECKS`. The internet host's echo server stands in for a database. */
export const DATABASE_CHECK = { name: 'orders-db', tcp: `${INTERNET_ADDRESS}:${ECHO_PORT}` };

export function databaseRefusesNode(node: string): Fault<Cluster> {
  return {
    ...PARTIAL,
    story: `the database's security group leaves out ${node}`,
    rule: 'check-failing',
    nodes: [node],
    inject: (cluster) =>
      cluster.network.drop(
        node,
        `-s ${cluster.node(node).internalIp} -d ${INTERNET_ADDRESS} -p tcp --dport ${ECHO_PORT}`,
      ),
  };
}
