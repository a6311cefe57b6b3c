import type { IptablesChain } from '@podpath/snapshot/wire';
import { type Attachment, cniOf, tunnelBetween } from '../../cni/index.ts';
import type { Confidence, Evidence, FixStep } from '../../finding.ts';
import { fileEdit, investigate, onNodes, sh } from '../../fixes/index.ts';
import { anyChunk, type ClusterView, distinct, listOf, type Probe } from '../../view/index.ts';
import type { Case, Description, Rule } from '../rule.ts';
import { caseOf, caseOfProbes } from '../suspects.ts';
import {
  type Break,
  breaksIn,
  endsOf,
  familyOfProbe,
  hostsConnect,
  isDeadBothWays,
  leavesItsNode,
  namesOf,
  passes,
  reachesEndpoint,
  reversed,
} from './shared/breaks.ts';
import { withUnseenFirewall } from './shared/filters.ts';
import { connectedPeers } from './shared/harm.ts';
import { MOST_DETAILS, pathsText, routesRuledOut, underlayDevice } from './shared/wording.ts';

const randomisesPorts = anyChunk<IptablesChain>((chains) =>
  chains.some(({ rules }) => rules.some((rule) => rule.includes('--random-fully'))),
);

const FEATURE = 'tx-checksum-ip-generic';
const NIC_FEATURE = 'tx-udp_tnl-segmentation';
const FAULTY_DRIVER = 'vmxnet3';
/** VMware puts its NICs in these PCI slots. */
const VMWARE_NIC = /^ens(160|161|192|193|224|225|256|257)$/;

function feature({ node }: Attachment, device: string | undefined, name: string): boolean | undefined {
  return node.entries('offloads')?.find((entry) => entry.device === device)?.features[name];
}

const offloadOf = (at: Attachment): boolean | undefined => feature(at, at.tunnel?.device, FEATURE);
const driverOf = (at: Attachment): string | undefined =>
  at.node.entries('drivers')?.find(({ device }) => device === underlayDevice(at))?.driver;

function mayOffload(at: Attachment): boolean {
  return at.node.os === 'linux' && (at.mode === 'vxlan' || at.mode === 'geneve') && offloadOf(at) !== false;
}

function hasSuspectNic(at: Attachment): boolean {
  const driver = driverOf(at);
  return driver === undefined ? VMWARE_NIC.test(underlayDevice(at) ?? '') : driver === FAULTY_DRIVER;
}

function looksCorrupted(view: ClusterView, cut: Break): boolean {
  const ends = [cut.from, cut.to].filter(mayOffload);
  if (ends.length === 0 || tunnelBetween(cniOf(view), cut.from, cut.to) !== cut.from.tunnel) return false;
  const directions = [cut, reversed(cut)];
  if (!isDeadBothWays(view, cut) || passes(view, 'pod-udp', cut)) return false;
  const ping = passes(view, 'pod-icmp', cut) ?? passes(view, 'pod-icmp', reversed(cut));
  if (ping !== undefined) return ping;
  const isCut =
    hostsConnect(view, cut) === false || directions.some((pair) => reachesEndpoint(view, 'tunnel', pair) === false);
  return cut.measured && !isCut && ends.some(hasSuspectNic);
}

/** Drops the nodes that a test clears, so long as one that is left is on every failing path. */
function narrowed(view: ClusterView, breaks: readonly Break[]): Attachment[] {
  const tests = [
    (at: Attachment): boolean => hasSuspectNic(at) || !at.node.has('routes'),
    (at: Attachment): boolean => feature(at, underlayDevice(at), NIC_FEATURE) !== false,
    (at: Attachment): boolean => connectedPeers(view, at).size === 0,
  ];
  return tests.reduce((suspects, isSuspect) => {
    const left = new Set(suspects.filter(isSuspect));
    return breaks.every(({ from, to }) => left.has(from) || left.has(to)) ? [...left] : suspects;
  }, endsOf(breaks).filter(mayOffload));
}

function keepOff(view: ClusterView, suspects: readonly Attachment[]): FixStep[] {
  const byAgent = cniOf(view).fixes.keepOffloadOff();
  if (byAgent.length > 0) return byAgent;
  const path = '/etc/udev/rules.d/90-cni-tunnel-offload.rules';
  const rule =
    'SUBSYSTEM=="net", ACTION=="add|change|move", ENV{INTERFACE}=="DEVICES", RUN+="/usr/sbin/ethtool -K $env{INTERFACE} tx-checksum-ip-generic off"';
  const devices = distinct(suspects.map(({ tunnel }) => tunnel?.device)).join('|');
  const edit = fileEdit(path, [rule.replace('DEVICES', () => devices)]);
  const work = suspects.map(({ node }) => ({ node: node.name, ...edit }));
  return onNodes({ purpose: 'lasting', title: 'Turn it off whenever the device is made', disruption: 'None.' }, work);
}

function cure(view: ClusterView, suspects: readonly Attachment[]): FixStep[] {
  const work = suspects.map(({ node, tunnel }) => {
    const turn = (state: string): string[] => [sh`ethtool -K ${tunnel?.device ?? ''} ${FEATURE} ${state}`];
    return { node: node.name, commands: turn('off'), undo: turn('on') };
  });
  const text = {
    purpose: 'now' as const,
    title: "Turn off the tunnel's checksum offload",
    disruption: 'None; checksums cost a little more CPU.',
  };
  return [...onNodes(text, work), ...keepOff(view, suspects)];
}

function factsOf(at: Attachment): Evidence[] {
  const [nic, driver] = [underlayDevice(at), driverOf(at)];
  const offload = offloadOf(at)
    ? `${FEATURE} is on for ${at.tunnel?.device}`
    : `the offloads of ${at.tunnel?.device} were not collected`;
  const hint = hasSuspectNic(at) ? `the name ${nic} suggests VMware's ${FAULTY_DRIVER}` : "the NIC's driver is unknown";
  return nic
    ? [
        {
          node: at.node.name,
          text: `On ${at.node.name}, ${offload}, and ${driver ? `${nic} is driven by ${driver}` : hint}.`,
        },
      ]
    : [];
}

function nicFault(view: ClusterView, breaks: readonly Break[]): Description {
  const suspects = narrowed(view, breaks);
  const nodes = namesOf(suspects);
  const pinged = breaks.filter((cut) => passes(view, 'pod-icmp', cut) ?? passes(view, 'pod-icmp', reversed(cut)));
  const drivers = distinct(suspects.map(driverOf));
  let confidence: Confidence = pinged.length > 0 && drivers.length > 0 ? 'likely' : 'possible';
  // A firewall or a policy can also pass ping and drop TCP.
  const hasNoRival = withUnseenFirewall(breaks).length === 0 && breaks.every((cut) => leavesItsNode(view, cut));
  if (confidence === 'likely' && hasNoRival && drivers.includes(FAULTY_DRIVER) && suspects.every(offloadOf))
    confidence = 'confirmed';
  const [sample] = suspects.filter(underlayDevice);
  const look = sample
    ? [sh`ethtool -i ${underlayDevice(sample) ?? ''}`, sh`ethtool -k ${sample.tunnel?.device ?? ''}`]
    : [];
  return {
    seenIn: { probes: ['pod-icmp'] },
    confidence: confidence === 'possible' ? confidence : 'likely',
    nodes,
    summary: `Checksum offload ${confidence === 'possible' ? 'may be corrupting' : 'corrupts'} TCP and UDP in the tunnel on ${listOf(nodes)}.`,
    evidence: [
      {
        text:
          pinged.length > 0
            ? `Ping crosses the tunnel while TCP does not: ${pathsText(pinged)}.`
            : `TCP fails, and ping was not tried: ${pathsText(breaks)}. A blocked tunnel port would look the same.`,
      },
      ...routesRuledOut(view, breaks),
      ...suspects.slice(0, MOST_DETAILS).flatMap(factsOf),
    ],
    ...(confidence !== 'confirmed' && {
      toConfirm:
        'Ping from pod to pod: it passes if offload is the cause. Then turn offload off on two nodes, and try TCP between them.',
    }),
    fix: [
      ...cure(view, suspects),
      ...(confidence === 'possible' && sample
        ? investigate(
            "Read the NIC's driver and the tunnel's offloads",
            [sample.node.name],
            look,
            `The driver is ${FAULTY_DRIVER}, and ${FEATURE} is on.`,
          )
        : []),
    ],
  };
}

/** kube-proxy's mark survives onto the outer packet, which is then translated again, with an unfinished checksum. */
function doubleNatFault(view: ClusterView, unexplained: readonly Probe[]): Case[] {
  const cni = cniOf(view);
  const senderOf = (probe: Probe): Attachment | undefined => cni.attachment(probe.from, familyOfProbe(view, probe));
  const failures = unexplained.filter((probe) => {
    const { kind, from, to } = probe;
    const at = senderOf(probe);
    if (kind !== 'host-service' || to === from || !at || !mayOffload(at) || cni.traits.forwardsInBpf) return false;
    const randomises = randomisesPorts(at.node.facts.iptables);
    const others = (['host-pod', 'pod', 'service'] as const).map((other) =>
      view.probes.passes({ kind: other, from, to }),
    );
    const failsLocally = view.probes.passes({ kind, from, to: from }) === false;
    return (offloadOf(at) || randomises) && !failsLocally && others.includes(true) && !others.includes(false);
  });
  return caseOfProbes(failures, (probes) => describeDoubleNat(view, distinct(probes.map(senderOf))));
}

function describeDoubleNat(view: ClusterView, suspects: readonly Attachment[]): Description {
  const cni = cniOf(view);
  const nodes = namesOf(suspects);
  const version = cni.version ? ` This is ${cni.title} v${cni.version}.` : '';
  return {
    confidence: 'possible',
    nodes,
    summary: `Checksum offload may be corrupting traffic from the hosts ${listOf(nodes)} to services with a backend on another node.`,
    evidence: [
      {
        text: "The hosts' connections to service addresses fail, while pod addresses, and services from pods, work.",
      },
      {
        text: `That is the sign of a tunnel packet that is masqueraded twice, which flannel v0.20.2 and Calico v3.28.2 mended.${version}`,
      },
      ...suspects.slice(0, MOST_DETAILS).flatMap(factsOf),
    ],
    toConfirm: 'Turn offload off on one node: its connections to services stop stalling.',
    fix: cure(view, suspects),
  };
}

export const checksumOffload: Rule = {
  id: 'checksum-offload',
  title: 'Checksum offload corrupts tunnel traffic',
  group: 'overlay',
  firesWhen:
    "Ping crosses a VXLAN or Geneve tunnel while TCP and UDP do not, or only a host's connections to remote service backends fail, and the tunnel's offload is not off. Without the driver or a ping result it is only possible.",
  lookAlikes: [
    'Offload on, also on vmxnet3, while traffic flows.',
    'A tunnel that loses ping too: that is tunnel-blocked.',
  ],
  remedy:
    "ethtool -K DEVICE tx-checksum-ip-generic off, kept by Calico's ChecksumOffloadBroken=true or by a udev rule.",
  needs: {},
  uses: { node: ['offloads', 'drivers'] },
  causedByUpgradeOf: ['kernel', 'os', 'cni', 'kube-proxy'],
  check({ view, unexplained }) {
    const breaks = breaksIn(view, unexplained).filter((cut) => looksCorrupted(view, cut));
    return breaks.length > 0 ? caseOf(breaks, (found) => nicFault(view, found)) : doubleNatFault(view, unexplained);
  },
};
