import type { FixStep } from '../finding.ts';
import { compareText, counted, distinct, groupBy } from '../view/index.ts';

/** More steps than this are not read. The cure for a whole large cluster is a setting, or a restart of its agent. */
export const MOST_STEPS = 12;

/** The usual check. Rendered text says it once, at the end of a fix. */
export const PROBES_PASS = "The failing probes pass: see the cluster's health, or diagnose a new capture.";
export const NO_DISRUPTION = 'None.';

export interface NodeCommands {
  node: string;
  commands: string[];
  undo?: string[];
}

type StepText = Pick<FixStep, 'purpose' | 'title' | 'disruption' | 'alternative'> & { verify?: string };

/** Steps that can be run as they stand: nodes share a step only if they need the very same commands. */
export function onNodes(text: StepText, work: readonly NodeCommands[]): FixStep[] {
  const perNode = [...groupBy(work, ({ node }) => node)].map(([node, parts]) => {
    const unique = [...new Map(parts.map((part) => [part.commands.join('\n'), part])).values()];
    return { node, commands: unique.flatMap((part) => part.commands), undo: unique.flatMap((part) => part.undo ?? []) };
  });
  const needed = perNode.filter(({ commands }) => commands.length > 0).sort((a, b) => compareText(a.node, b.node));
  const groups = [...groupBy(needed, ({ commands, undo }) => JSON.stringify([commands, undo])).values()];
  const left = groups.slice(MOST_STEPS).flat().length;
  return groups.slice(0, MOST_STEPS).map((group, index) => {
    const [{ commands, undo } = { commands: [], undo: [] }] = group;
    const isLast = left > 0 && index === MOST_STEPS - 1;
    return {
      purpose: text.purpose,
      title: isLast ? `${text.title} (then likewise on ${counted(left, 'more node')})` : text.title,
      runOn: 'nodes',
      nodes: group.map(({ node }) => node),
      commands,
      disruption: text.disruption,
      verify: text.verify ?? PROBES_PASS,
      ...(undo.length > 0 ? { undo } : {}),
      // The later groups do the same on other nodes, so they are no alternatives to the first.
      ...(text.alternative && index === 0 ? { alternative: true } : {}),
    };
  });
}

/** One step with the same commands on each node. */
export function onEach(text: StepText, nodes: readonly string[], commands: string[], undo?: string[]): FixStep[] {
  return onNodes(
    text,
    distinct(nodes).map((node) => ({ node, commands, undo })),
  );
}

export function withKubectl(text: StepText, commands: string[], undo?: string[]): FixStep {
  return { ...text, runOn: 'kubectl', commands, verify: text.verify ?? PROBES_PASS, ...(undo ? { undo } : {}) };
}

/** In a cloud console, on a switch, or where the cluster is installed from. */
export function elsewhere(text: StepText, commands: string[] = [], undo?: string[]): FixStep {
  return { ...withKubectl(text, commands, undo), runOn: 'elsewhere' };
}

/** Offers these steps instead of the step before them. */
export function asAlternative(steps: readonly FixStep[]): FixStep[] {
  return steps.map((step, index) => (index === 0 ? { ...step, alternative: true } : step));
}

/** Commands that only look. */
export function investigate(title: string, nodes: readonly string[], commands: string[], verify: string): FixStep[] {
  return onEach({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify }, nodes, commands);
}
