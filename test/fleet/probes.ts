// What a node's probes find, and how long they take.
import type { ProbeKind, ProbeResult, Samples, Tally } from '@podpath/snapshot/wire';
import type { Machine } from './machine.ts';
import { DNS_ADDRESS, PROBE_ADDRESS } from './services.ts';

const TO_PODS: ProbeKind[] = ['host-pod', 'pod', 'pod-icmp', 'pod-large', 'pod-udp'];
const TO_SERVICES: [ProbeKind, string][] = [
  ['dns', DNS_ADDRESS],
  ['dns-upstream', DNS_ADDRESS],
  ['host-service', PROBE_ADDRESS],
  ['service', PROBE_ADDRESS],
];
const SAMPLED: ProbeKind[] = [
  ...TO_PODS,
  ...TO_SERVICES.map(([kind]) => kind),
  'dns-direct',
  'egress',
  'host',
  'nodeport',
];
const ROUNDS_PER_MINUTE = 12;

export interface Peer {
  machine: Machine;
  rotating?: true;
}

function podsReach(from: Machine, to: Machine): boolean {
  return from === to || (!from.fault && !to.fault);
}

function resultOf(kind: ProbeKind, address: string, passes: boolean, to?: Machine): ProbeResult {
  return { kind, to: to?.name, address, result: passes ? 'ok' : 'fail' };
}

export function probesOf(self: Machine, peers: readonly Peer[], dnsHosts: readonly Machine[]): ProbeResult[] {
  const towardsPeers = peers.flatMap(({ machine, rotating }) => {
    const passes = podsReach(self, machine);
    if (rotating && passes) return [];
    return [
      resultOf('host', machine.address, true, machine),
      resultOf('nodeport', machine.address, !machine.fault, machine),
      ...TO_PODS.map((kind) => resultOf(kind, machine.podAddress(2), passes, machine)),
    ];
  });
  return [
    ...towardsPeers,
    ...dnsHosts.map((host) => resultOf('dns-direct', host.podAddress(3), podsReach(self, host), host)),
    ...TO_SERVICES.map(([kind, address]) => resultOf(kind, address, !self.fault)),
    resultOf('egress', '192.0.2.1', self.fault !== 'forwarding-off'),
    resultOf('pod', self.podAddress(1), true, self),
  ];
}

/** Each pair has its own round trip, longer between zones, and each reading is up to a quarter above it. */
function tallyOf(from: Machine, to: Machine, sent: number): Tally {
  if (!podsReach(from, to)) return [sent, sent, 0];
  const usualMicros = (from.zone === to.zone ? 250 : 1100) + ((from.index * 31 + to.index * 17) % 300);
  return [sent, 0, Math.round(usualMicros * (1 + Math.random() / 4))];
}

export function samplesOf(self: Machine, peers: readonly Peer[], minutes = 1): Samples {
  const rounds = ROUNDS_PER_MINUTE * minutes;
  const samples: Samples = { kinds: {}, peers: {} };
  for (const { machine } of peers) samples.peers[machine.name] = tallyOf(self, machine, rounds);
  for (const [index, kind] of SAMPLED.entries()) {
    const sent = kind === 'pod' ? rounds * peers.length : rounds;
    samples.kinds[kind] = tallyOf(self, peers[index % peers.length]?.machine ?? self, sent);
  }
  return samples;
}
