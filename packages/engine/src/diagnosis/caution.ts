// The fix for a cause that is not confirmed: a harmless test comes first, and a change is tried on one node before all.
import type { FixStep } from '../finding.ts';
import { elsewhere, NO_DISRUPTION } from '../fixes/index.ts';
import { distinct } from '../view/index.ts';

function oneNodeFirst(changes: readonly FixStep[]): FixStep[] {
  // The first run of node steps is one change, such as loading a module and then setting its sysctl.
  const start = changes.findIndex(({ runOn, alternative }) => runOn === 'nodes' && !alternative);
  if (start === -1) return [...changes];
  const isPart = ({ runOn, purpose, alternative }: FixStep): boolean =>
    runOn === 'nodes' && purpose === changes[start]?.purpose && !alternative;
  const end = changes.findIndex((step, index) => index > start && !isPart(step));
  const change = changes.slice(start, end === -1 ? undefined : end);
  const [trial, ...others] = distinct(change.flatMap(({ nodes = [] }) => nodes));
  if (trial === undefined || others.length === 0) return [...changes];
  const verify = `Nothing gets worse on ${trial}. Its failing probes pass, unless their other end needs the change too.`;
  const onTrial = change
    .filter(({ nodes }) => nodes?.includes(trial))
    .map((step) => ({ ...step, title: `${step.title}, on one node first`, nodes: [trial], verify }));
  const onOthers = change
    .map((step) => ({ ...step, nodes: step.nodes?.filter((node) => node !== trial) }))
    .filter(({ nodes }) => nodes?.length);
  return changes.toSpliced(start, change.length, ...onTrial, ...onOthers);
}

/** `test` says how to confirm the cause. It becomes the first step if the fix has no step that only looks. */
export function cautiously(fix: readonly FixStep[], test: string): FixStep[] {
  const looks = fix.filter(({ purpose }) => purpose === 'investigate');
  const changes = fix.filter(({ purpose }) => purpose !== 'investigate');
  if (looks.length === 0) {
    const title = 'Confirm the cause before you change anything';
    looks.push(elsewhere({ purpose: 'investigate', title, disruption: NO_DISRUPTION, verify: test }));
  }
  return [...looks, ...oneNodeFirst(changes)];
}
