// One netfilter hook: every backend's chains, connection tracking and NAT, in the kernel's order.
import { distinct, groupBy } from '../../view/index.ts';
import { type ConnectionTable, translate } from '../conntrack.ts';
import type { NatSide, Packet } from '../packet.ts';
import type { FirewallRuleRef } from '../types.ts';
import { type BaseChain, natPriority, SOURCE_NAT_PRIORITY } from './ruleset.ts';
import { type Branch, doubting, type HookContext, merged, type Refusal, Traversal } from './traversal.ts';

export interface HookRun extends HookContext {
  chains: BaseChain[];
  /** Absent in a bridge and at a device's edge, where there is no tracking and no NAT. */
  connections?: ConnectionTable;
  /** IPVS takes the packet at this priority. */
  until?: number;
}

export interface HookResult {
  /** The packet that goes on, or else why none does. */
  outcome: Branch | Refusal;
  /** The rule on which it hangs that the outcome might be another. */
  doubt?: FirewallRuleRef;
  /** The addresses among which destination NAT chose. */
  backends: string[];
}

interface Step {
  priority: number;
  /** Stands for the step where its order among equals matters. */
  base?: BaseChain;
  run(branches: Branch[]): Branch[];
}

const CONNTRACK_PRIORITY = -200;

/** Among steps of one priority, the kernel goes by age, which no dump shows. So they are tried both ways round. */
function runInOrder(steps: Step[], entering: Branch[], run: HookRun): Branch[] {
  const inSequence = (sequence: Step[], branches: Branch[]): Branch[] =>
    sequence.reduce((passing, step) => step.run(passing), branches);
  let branches = entering;
  const sorted = steps.toSorted((a, b) => a.priority - b.priority);
  for (const equals of groupBy(sorted, (step) => step.priority).values()) {
    const base = equals.length > 1 ? equals.find((step) => step.base)?.base : undefined;
    const rule = base && { ...base.place, chain: base.chain.name, path: [base.chain.name], hook: run.hook };
    const reordered = rule ? branches.map((branch) => doubting(branch, { why: 'unknown', rule })) : [];
    branches = merged([...inSequence(equals, branches), ...inSequence(equals.toReversed(), reordered)]);
  }
  return branches;
}

function isBalanced({ translatedBy, doubt }: Branch): boolean {
  return translatedBy !== undefined && doubt?.why !== 'unknown';
}

/** kube-proxy picks a backend at random. Any pick is valid, so follow one and do not mark the step unknown. */
function pickBackend(branches: Branch[], run: HookRun, backends: Set<string>): Branch[] {
  const balanced = branches.filter(isBalanced);
  for (const { packet } of balanced) backends.add(packet.destination);
  const picked = balanced.find(({ packet }) => packet.destination === run.backend) ?? balanced[0];
  if (!picked) return branches;
  const others = branches.filter((branch) => !isBalanced(branch));
  return [others.length > 0 ? picked : { ...picked, doubt: undefined }, ...others];
}

/** The kernel runs all NAT chains at one fixed priority, for a new connection, until one of them translates it. */
function natStep(run: HookRun, traversal: Traversal): Step {
  const priority = natPriority(run.hook);
  const side: NatSide = priority === SOURCE_NAT_PRIORITY ? 'source' : 'destination';
  const isOpen = ({ packet }: Branch): boolean => packet.connection?.settled[side] === false && !packet.isReply;
  const chains = run.chains.filter(({ type }) => type === 'nat');
  const steps = chains.map(
    (base): Step => ({
      priority: base.priority,
      base,
      run: (branches) => [
        ...branches.filter((branch) => !isOpen(branch)),
        ...traversal.through(base, branches.filter(isOpen)),
      ],
    }),
  );
  const runOne = (entering: Branch): Branch[] => {
    const bound = runInOrder(steps, [entering], run);
    return (side === 'destination' ? pickBackend(bound, run, traversal.backends) : bound).map((branch) => {
      const packet = translate(branch.packet, side);
      const reroutes = run.hook === 'output' && packet.destination !== entering.packet.destination;
      return { ...branch, packet: reroutes ? { ...packet, rerouteMark: packet.mark } : packet };
    });
  };
  return { priority, base: chains[0], run: (branches) => merged(branches.flatMap(runOne)) };
}

function stepsOf(run: HookRun, traversal: Traversal): Step[] {
  const { connections, hook, until = Number.POSITIVE_INFINITY } = run;
  const steps = run.chains
    .filter(({ type }) => type !== 'nat')
    .map((base): Step => ({ priority: base.priority, base, run: (branches) => traversal.through(base, branches) }));
  if (connections && (hook === 'prerouting' || hook === 'output')) {
    const track = (branch: Branch): Branch => ({ ...branch, packet: connections.track(branch.packet) });
    steps.push({ priority: CONNTRACK_PRIORITY, run: (branches) => branches.map(track) });
  }
  if (connections && hook !== 'forward') steps.push(natStep(run, traversal));
  return steps.filter(({ priority }) => priority < until);
}

export function runHook(packet: Packet, run: HookRun): HookResult {
  const traversal = new Traversal(run);
  const passing = runInOrder(stepsOf(run, traversal), [{ packet }], run);
  const { refusals, opaque } = traversal;
  const possible = [...passing, ...refusals.map(({ branch }) => branch)];
  const isOpenQuestion = passing.length > 1 || (passing.length > 0 && refusals.length > 0);
  const doubts = isOpenQuestion ? distinct(possible.map(({ doubt }) => doubt?.rule)) : [];
  const outcome =
    passing.find(({ doubt }) => !doubt) ?? passing[0] ?? refusals.find(({ branch }) => !branch.doubt) ?? refusals[0];
  return { outcome: outcome ?? { packet }, doubt: opaque ?? doubts[0], backends: [...traversal.backends] };
}
