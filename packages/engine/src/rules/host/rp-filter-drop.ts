import { type Cni, cniOf, deviceHolding, primaryAddress } from '../../cni/index.ts';
import { type ClusterView, distinct, type NodeView, type Probe, startingSentence } from '../../view/index.ts';
import { beyondSample, dropsOf } from '../probe-walks.ts';
import type { Rule, Suspect } from '../rule.ts';
import { caseOf, namesOf, touching, whereOf } from '../suspects.ts';
import { bpfFilterFix, bpfFiltering, keyOf, SEE_THE_COUNTER } from './bpf-filter.ts';
import { type SysctlChange, sysctlFix } from './sysctl-fix.ts';

const [STRICT, LOOSE] = ['1', '2'];

interface Filtering extends Suspect {
  changes: SysctlChange[];
  /** The walk saw the drop. */
  walked: boolean;
}

/** The kernel takes the higher of a device's value and that of `all`. */
function isStrict(node: NodeView | undefined, key: string): boolean {
  return Math.max(Number(node?.sysctl(key) ?? 0), Number(node?.sysctl(keyOf('all')) ?? 0)) === Number(STRICT);
}

function walkedDrops(view: ClusterView, failing: readonly Probe[]): Filtering[] {
  // With no route back at all, loose mode drops too, and the missing route is the fault.
  const drops = dropsOf(view, failing, 'rp-filter').filter(({ drop }) => drop.returnDevice !== undefined);
  const [first] = drops;
  if (!first) return [];
  const found = drops.map(({ probe, drop }) => ({ node: drop.node, probe }));
  const blamed = beyondSample(failing, found, (node) => isStrict(view.node(node), keyOf(first.drop.device)));
  const explains = distinct(blamed.map(({ probe }) => probe));
  return namesOf(blamed).flatMap((node) => {
    const own = drops.filter(({ drop }) => drop.node === node);
    return (own.length > 0 ? own : [first]).map(({ drop }) => ({
      node,
      text: `On ${node}, packets from ${drop.packet.source} arrive on ${drop.device} while the route back leads out of ${drop.returnDevice}, and ${drop.sysctl} = ${drop.value} drops them.`,
      explains: touching(explains, node),
      changes: [{ node, key: keyOf(drop.device), value: LOOSE }],
      walked: own.length > 0,
    }));
  });
}

/** Node port traffic enters by the primary interface, also for pods whose routes lead out of another. */
function onPrimaryInterface(cni: Cni, node: NodeView, failing: readonly Probe[]): Filtering[] {
  const explains = touching(failing, node.name, ['nodeport']).filter((probe) => probe.to === node.name);
  const device = explains.length > 0 ? deviceHolding(node, primaryAddress(node, 4)) : undefined;
  if (!device || !isStrict(node, keyOf(device))) return [];
  const text = `${node.name} filters strictly on ${device}. ${startingSentence(cni.title)} needs ${keyOf(device)} = 2.`;
  return [
    {
      node: node.name,
      text,
      explains,
      changes: [{ node: node.name, key: keyOf(device), value: LOOSE }],
      walked: false,
    },
  ];
}

export const rpFilterDrop: Rule = {
  id: 'rp-filter-drop',
  title: 'The reverse-path filter drops pod traffic',
  group: 'host',
  firesWhen:
    "Failing traffic arrives on one device while the route back leads out of another, and `rp_filter` is strict; or it is on, even loosely, for the devices of Cilium's pods, by their own setting or by `all`.",
  lookAlikes: [
    'A strict filter where routes are symmetric.',
    'A drop that only follows from a missing peer route.',
    'A loose filter under Cilium with endpoint routes, or only in `default`.',
  ],
  remedy: 'Make the filter loose on that device (off for Cilium), and keep it in `/etc/sysctl.d`, for new devices too.',
  needs: { node: ['sysctls'] },
  uses: { node: ['routes'] },
  causedByUpgradeOf: ['os', 'kernel', 'cni'],
  check({ view, unexplained }) {
    const cni = cniOf(view);
    if (cni.traits.forwardsInBpf) {
      return caseOf(
        cni.attachments.flatMap((at) => bpfFiltering(cni, at, unexplained)),
        (suspects) => ({
          seenIn: { node: ['sysctls'] },
          summary: `The reverse-path filter (rp_filter) is on for ${cni.title}'s devices on ${whereOf(suspects)}, where it drops pod traffic that enters the host.`,
          fix: bpfFilterFix(suspects),
        }),
      );
    }
    if (unexplained.length === 0) return [];
    const found = [
      ...walkedDrops(view, unexplained),
      ...(cni.traits.podRules ? view.nodes.flatMap((node) => onPrimaryInterface(cni, node, unexplained)) : []),
    ];
    return caseOf(found, (suspects) => ({
      seenIn: { node: ['sysctls'] },
      toConfirm: !suspects.some(({ walked }) => walked) && SEE_THE_COUNTER,
      summary: `The strict reverse-path filter (rp_filter) on ${whereOf(suspects)} drops pod traffic.`,
      fix: sysctlFix(
        view,
        'rp-filter',
        suspects.flatMap(({ changes }) => changes),
      ),
    }));
  },
};
