import type { Finding, FixStep } from '../finding.ts';

export * from './captures.ts';
export * from './faults.ts';
export * from './scenario.ts';

/** A finding's commands, one a line; with a purpose, only those of such steps. */
export function commandsOf(finding: Finding | undefined, purpose?: FixStep['purpose']): string {
  const steps = finding?.fix.filter((step) => purpose === undefined || step.purpose === purpose) ?? [];
  return steps.flatMap((step) => step.commands).join('\n');
}

/** All that a finding says, for `toContain`. */
export function textOf(finding: Finding | undefined): string {
  return JSON.stringify(finding ?? null);
}
