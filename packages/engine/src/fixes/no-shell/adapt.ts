// Rules write steps for a node with a shell. This last pass rewrites them for the nodes that have none.
import type { FixStep } from '../../finding.ts';
import { type ClusterView, counted, distinct, groupBy, type NodeView } from '../../view/index.ts';
import { sh } from '../shell.ts';
import { MOST_STEPS, PROBES_PASS } from '../steps.ts';
import { intentOf, needsOnlyNetwork } from './intent.ts';
import { osImageOf, type System, systemOf, type Way } from './systems.ts';

type Change = Pick<FixStep, 'title' | 'commands'> & Partial<FixStep>;

/** A step that writes a file makes its folder and keeps the old file. A system that keeps settings needs neither. */
const preparesFile = (line: string): boolean => /^(mkdir -p |\[ ! -e \S+ \] \|\| (cp|mv) )/.test(line);

/** Undefined unless the system can do all of the lines: half of a step could do harm. */
function waysTo(lines: readonly string[], system: System, nodes: readonly NodeView[]): Way[] | undefined {
  const ways = lines.filter((line) => !preparesFile(line)).map((line) => system.wayTo(intentOf(line), nodes));
  return ways.every((way) => way !== undefined) ? ways : undefined;
}

function inOwnWay(step: FixStep, system: System, nodes: readonly NodeView[]): Change | undefined {
  const ways = waysTo(step.commands, system, nodes);
  if (!ways) return undefined;
  const ownUndo = step.undo && waysTo(step.undo, system, nodes);
  const undo = ownUndo ? ownUndo.flatMap((way) => way.commands) : ways.flatMap((way) => way.undo ?? []);
  return {
    title: `${step.title} (${system.name}: ${system.how})`,
    runOn: system.runOn,
    commands: distinct(ways.flatMap((way) => way.commands)),
    // A check that quotes a command needs a shell too.
    verify: step.purpose !== 'investigate' && step.verify.includes('`') ? PROBES_PASS : step.verify,
    ...(undo.length > 0 ? { undo: distinct(undo) } : {}),
  };
}

/** A debug pod is on the host's network and names its node, so it starts even where pod networking is broken. */
function fromDebugPod(step: FixStep, system: System, nodes: readonly NodeView[]): Change | undefined {
  if (![...step.commands, ...(step.undo ?? [])].every(needsOnlyNetwork)) return undefined;
  const shown = nodes.slice(0, MOST_STEPS);
  const run = (lines: string[]): string[] =>
    shown.map(
      ({ name }) =>
        // Talos's default pod security admits privileged pods only in kube-system.
        sh`kubectl --namespace=kube-system debug node/${name} --profile=sysadmin --stdin --image="$DEBUG_IMAGE" -- sh -c ${lines.join('; ')}`,
    );
  const rest =
    nodes.length > shown.length ? `, then likewise on ${counted(nodes.length - shown.length, 'more node')}` : '';
  return {
    title: `${step.title} (${system.name} has no command for this; the nearest is a privileged debug pod${rest}. Set DEBUG_IMAGE to an image with network tools, such as nicolaka/netshoot, and delete the pod afterwards)`,
    runOn: 'kubectl',
    commands: run(step.commands),
    ...(step.undo ? { undo: run(step.undo) } : {}),
  };
}

function withNoWay(step: FixStep, system: System): Change {
  return {
    title: `${step.title} (${system.name} has no shell, and no command for this; the nearest is to ${system.nearest})`,
    runOn: 'elsewhere',
    commands: [],
    ...(step.purpose === 'investigate' ? {} : { verify: PROBES_PASS }),
  };
}

/** `given` holds the commands that earlier steps gave to each node. */
function split(view: ClusterView, step: FixStep, given: Set<string>): FixStep[] {
  const names = step.runOn === 'nodes' ? (step.nodes ?? []) : [];
  const shellLess = names.flatMap((name) => view.node(name) ?? []).filter(systemOf);
  if (shellLess.length === 0 || step.commands.length === 0) return [step];

  const taken = new Set(shellLess.map(({ name }) => name));
  const withShell = names.filter((name) => !taken.has(name));
  const { undo: _, ...shared } = step;
  // By image rather than by system, because what a system can do depends on its version.
  const parts = [...groupBy(shellLess, osImageOf).values()].flatMap((nodes): FixStep[] => {
    const system = nodes[0] && systemOf(nodes[0]);
    if (!system) return [];
    const own = inOwnWay(step, system, nodes);
    const keys = nodes.flatMap(({ name }) => (own?.commands ?? []).map((command) => `${name} ${command}`));
    // A system's own setting acts at once and also lasts, so the step that would keep it has nothing left to do.
    if (own && step.purpose === 'lasting' && keys.every((key) => given.has(key))) return [];
    for (const key of keys) given.add(key);
    const change = own ?? fromDebugPod(step, system, nodes) ?? withNoWay(step, system);
    return [{ ...shared, ...change, nodes: nodes.map(({ name }) => name) }];
  });
  return [...(withShell.length > 0 ? [{ ...step, nodes: withShell }] : []), ...parts];
}

export function forEachSystem(view: ClusterView, steps: readonly FixStep[]): FixStep[] {
  const given = new Set<string>();
  return steps.flatMap((step) => split(view, step, given));
}
