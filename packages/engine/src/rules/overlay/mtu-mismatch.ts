import { type Attachment, cniOf, restartAgent, type Tunnel, tunnelBetween } from '../../cni/index.ts';
import type { FixStep } from '../../finding.ts';
import { elsewhere, investigate, MOST_STEPS, onNodes, sh } from '../../fixes/index.ts';
import { type ClusterView, commonest, distinct, listOf, noted, type Probe } from '../../view/index.ts';
import type { Clue, Description, Rule } from '../rule.ts';
import { caseOf } from '../suspects.ts';
import { familyOfProbe, namesOf, type Pair, passes } from './shared/breaks.ts';
import { fewestNodes, oddOnesOut } from './shared/culprits.ts';
import { isResetByAgent, keepMtu, recreatePods, setDeviceMtu } from './shared/mtu-fix.ts';
import { type Misfit, misfitOf, type Stack, stackOf, tunnelTooWide } from './shared/mtu-stack.ts';
import { MOST_DETAILS, pathsText, subject } from './shared/wording.ts';

/** A path on which small packets pass and full ones do not. */
type BlackHole = Pair & Clue;

/** Every IPv6 link carries this much, and so do the usual VPNs and clouds. */
const SAFE_MTU = 1280;

const keepsMtuOnDevices = (view: ClusterView): boolean => !cniOf(view).traits.mtuOnRoutes;

/** Whether `ip link set` on the tunnel's device takes effect, and stays. */
function isSetByHand(view: ClusterView, at: Attachment, { device, devicePerPeer }: Tunnel): boolean {
  return !devicePerPeer && keepsMtuOnDevices(view) && !isResetByAgent(view, at, device);
}

function coversAll(holes: readonly Pair[], stacks: readonly Stack[]): boolean {
  const nodes = new Set(stacks.map(({ at }) => at));
  return holes.every(({ from, to }) => nodes.has(from) || nodes.has(to));
}

function describeMisfits(view: ClusterView, misfits: readonly Misfit[]): Description {
  const nodes = namesOf(misfits.map(({ stack }) => stack.at));
  const mtu = misfits.reduce((least, misfit) => Math.min(least, misfit.mtu), Number.POSITIVE_INFINITY);
  const overhead = misfits[0]?.stack.tunnel?.overhead ?? 0;
  const work = misfits.flatMap((misfit) =>
    misfit.device && !isResetByAgent(view, misfit.stack.at, misfit.device)
      ? [setDeviceMtu(misfit.stack.at, misfit.device, misfit.mtu)]
      : [],
  );
  const widePods = namesOf(
    misfits
      .filter((misfit) => (misfit.stack.pod ?? Number.POSITIVE_INFINITY) > misfit.mtu)
      .map(({ stack }) => stack.at),
  );
  return {
    seenIn: { node: ['links', 'addresses', 'podAddresses'] },
    nodes,
    summary: `The MTUs of pods, tunnel and interface do not add up on ${listOf(nodes)}: ${mtu} fits.`,
    evidence: misfits.map(({ stack, text }) => ({ node: stack.at.node.name, text })),
    fix: [
      ...onNodes({ purpose: 'now', title: "Correct the device's MTU", disruption: 'None.' }, work),
      ...(work.length > 0
        ? keepMtu(view, mtu + overhead, overhead)
        : keepMtu(view, mtu + overhead, overhead, "Change the CNI's own setting", 'now')),
      ...(widePods.length > 0 ? [recreatePods(widePods.slice(0, MOST_STEPS), mtu)] : []),
    ],
  };
}

/** Nodes whose interfaces disagree, where every failing path crosses that difference. */
function disagreement(view: ClusterView, holes: readonly BlackHole[]): Description | undefined {
  const cni = cniOf(view);
  const stacks = new Map(
    cni.attachments
      .filter(({ node, family }) => !node.settling && family === holes[0]?.from.family)
      .map((at) => [at, stackOf(at, at.encryption ?? at.tunnel)]),
  );
  const layers = [
    { read: (stack?: Stack) => stack?.nicMtu, device: (stack: Stack) => stack.nic },
    { read: (stack?: Stack) => stack?.tunnelMtu, device: (stack: Stack) => stack.tunnel?.device },
    { read: (stack?: Stack) => stack?.pod, device: () => undefined },
  ];
  for (const { read, device } of layers) {
    const { odd, usual } = oddOnesOut([...stacks.values()], read);
    const acrossOnly = holes.every(({ from, to }) => read(stacks.get(from)) !== read(stacks.get(to)));
    if (odd.length === 0 || !coversAll(holes, odd) || !acrossOnly) continue;
    const wanted =
      usual ?? odd.reduce((least, stack) => Math.min(least, read(stack) ?? least), Number.POSITIVE_INFINITY);
    const nodes = namesOf(odd.map(({ at }) => at));
    const moving = odd.filter((stack) => read(stack) !== wanted);
    const work = moving.flatMap((stack) => {
      const name = device(stack);
      const tunnel =
        name === stack.nic && stack.tunnel && isSetByHand(view, stack.at, stack.tunnel)
          ? [setDeviceMtu(stack.at, stack.tunnel.device, wanted - stack.tunnel.overhead)]
          : [];
      return name && !isResetByAgent(view, stack.at, name) ? [setDeviceMtu(stack.at, name, wanted), ...tunnel] : [];
    });
    const podMtu =
      commonest([...stacks.values()].filter((stack) => read(stack) === wanted).map(({ pod }) => pod)) ?? wanted;
    const movingNames = namesOf(moving.map(({ at }) => at));
    return {
      seenIn: { node: ['links', 'addresses', 'podAddresses'] },
      nodes,
      summary: `${subject(nodes, 'has', 'have')} MTU ${listOf(distinct(odd.map(read)).map(String))}${usual ? `, while the other nodes have ${usual}` : ', which do not match'}.`,
      evidence: odd.map((stack) => ({
        node: stack.at.node.name,
        text: `On ${stack.at.node.name}, ${device(stack) ?? "the pods' link"} has MTU ${read(stack)}.`,
      })),
      fix: [
        ...onNodes(
          { purpose: 'now', title: `Set the MTU to ${wanted}`, disruption: 'Some NICs drop their link for a second.' },
          work,
        ),
        elsewhere({
          purpose: 'lasting',
          title: `Keep MTU ${wanted} in the network configuration or DHCP lease of ${listOf(movingNames)}`,
          disruption: 'None.',
        }),
        ...restartAgent(view, movingNames, 'lasting'),
        recreatePods(movingNames.slice(0, MOST_STEPS), podMtu),
      ],
    };
  }
  return undefined;
}

function measurePath({ from, to }: Pair): FixStep[] {
  const verify =
    'The largest size that is answered, plus 28 (48 over IPv6), is the MTU of the path. If that is what the nodes assume, change nothing.';
  const command = `for size in 8972 8922 1472 1452 1432 1422 1392 1372 1352 1332 1272 1252; do ${sh`ping -c 1 -W 1 -M do -s "$size" ${to.endpoint ?? ''}`} > /dev/null 2>&1 && echo "$size"; done`;
  return to.endpoint ? investigate('Measure what the path carries', [from.node.name], [command], verify) : [];
}

function narrowPath(view: ClusterView, holes: readonly BlackHole[], stacks: readonly Stack[]): Description {
  const nodes = fewestNodes(holes);
  const overhead = stacks[0]?.tunnel?.overhead ?? 0;
  const assumed = commonest(stacks.map(({ nicMtu }) => nicMtu));
  const safe =
    assumed !== undefined && assumed > 1500
      ? 1500
      : SAFE_MTU + (holes.some(({ from }) => from.family === 6) ? overhead : 0);
  const work = stacks.flatMap(({ at, tunnel, nic }) => {
    const device = tunnel && isSetByHand(view, at, tunnel) ? tunnel.device : nic;
    return device ? [setDeviceMtu(at, device, device === nic ? safe : safe - overhead)] : [];
  });
  const evidence = stacks
    .filter((stack) => stack.nicMtu && keepsMtuOnDevices(view) && !misfitOf(stack))
    .slice(0, MOST_DETAILS)
    .map(({ at, pod, tunnel, tunnelMtu, nic, nicMtu }) => {
      const layers = [pod && `pods ${pod}`, tunnelMtu && `${tunnel?.device} ${tunnelMtu}`, `${nic} ${nicMtu}`].filter(
        Boolean,
      );
      return { node: at.node.name, text: `On ${at.node.name}, the MTUs add up: ${layers.join(', ')}.` };
    });
  return {
    nodes,
    summary: `The path between nodes has a smaller MTU than ${assumed ? `the ${assumed} that they assume` : 'they assume'}, so full-sized packets of ${listOf(nodes)} vanish.`,
    evidence,
    toConfirm: 'Ping between the hosts with packets that may not be fragmented: the large ones go unanswered.',
    fix: [
      ...holes.slice(0, 1).flatMap(measurePath),
      ...onNodes(
        {
          purpose: 'now',
          title: `Lower the MTU to fit the measured path, or one of ${safe} as here`,
          disruption:
            'Pods learn the smaller MTU from their node, at the cost of one resent packet. Some NICs drop their link for a second.',
        },
        work,
      ),
      ...keepMtu(view, safe, overhead, 'Keep what works, with the measured size in place of this one'),
    ],
  };
}

function blackHoles(view: ClusterView, failures: readonly Probe[]): BlackHole[] {
  const cni = cniOf(view);
  return failures.flatMap((probe) => {
    if (probe.kind !== 'pod-large') return [];
    const family = familyOfProbe(view, probe);
    const [from, to] = [cni.attachment(probe.from, family), cni.attachment(probe.to, family)];
    if (!from || !to) return [];
    const small = (['pod', 'pod-udp'] as const).map((kind) => passes(view, kind, { from, to }));
    return small.includes(false) || (!small.includes(true) && !passes(view, 'pod-icmp', { from, to }))
      ? []
      : [{ from, to, explains: [probe] }];
  });
}

function explain(view: ClusterView, all: readonly BlackHole[]): Description {
  // IPv6 tunnels are often narrower by design, so IPv4 tells more where it fails too.
  const holes = all.some(({ from }) => from.family === 4) ? all.filter(({ from }) => from.family === 4) : all;
  const peers = new Map(
    holes.flatMap(
      ({ from, to }) =>
        [
          [from, to],
          [to, from],
        ] as const,
    ),
  );
  const stacks = [...peers].map(([at, peer]) => stackOf(at, tunnelBetween(cniOf(view), at, peer), peer));

  const misfits = keepsMtuOnDevices(view) ? distinct(stacks.map(misfitOf)) : [];
  if (
    coversAll(
      holes,
      misfits.map(({ stack }) => stack),
    )
  )
    return describeMisfits(view, misfits);
  return disagreement(view, holes) ?? narrowPath(view, holes, stacks);
}

function describeHoles(view: ClusterView, holes: readonly BlackHole[]): Description {
  const found = explain(view, holes);
  const symptom = { text: `Small packets pass and full-sized ones are lost: ${pathsText(holes)}.` };
  const harm = 'Connections open, then hang once they carry much data.';
  return { ...found, evidence: [symptom, ...(found.evidence ?? [])], harm };
}

const hasTunnelTooWide = noted((at: Attachment) => tunnelTooWide(stackOf(at, at.tunnel)) !== undefined);

export const mtuMismatch: Rule = {
  id: 'mtu-mismatch',
  title: 'MTUs do not add up',
  group: 'overlay',
  firesWhen:
    'Small packets pass between pods and full-sized ones do not, because the MTUs of pod, tunnel, interface and path do not add up. A tunnel too wide for its interface is a risk even before that.',
  lookAlikes: [
    'Any MTU on which all nodes agree, jumbo frames included.',
    "Cilium's MTU on routes.",
    "A tunnel narrower than the pod's link, unless large probes fail.",
    'Large datagrams that fail where all UDP is filtered.',
  ],
  remedy:
    "Measure the path where the finding asks. Set the MTU on the device, keep it in the CNI's setting, and recreate the pods.",
  needs: {},
  uses: { node: ['links'] },
  causedByUpgradeOf: ['cni', 'os', 'kernel'],
  check({ view, unexplained }) {
    const holes = blackHoles(view, unexplained);
    if (holes.length > 0) return caseOf(holes, (found) => describeHoles(view, found));
    const tooWide = keepsMtuOnDevices(view) ? cniOf(view).attachments.filter(hasTunnelTooWide) : [];
    const risks = tooWide
      .flatMap((at) => tunnelTooWide(stackOf(at, at.tunnel)) ?? [])
      .map((misfit) => ({ ...misfit, node: misfit.stack.at.node.name, explains: [] }));
    return caseOf(risks, (misfits) => describeMisfits(view, misfits));
  },
};
