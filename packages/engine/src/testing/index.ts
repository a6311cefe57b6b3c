import type { ProbeKind } from '@podpath/snapshot/wire';
import type { Finding, FixStep } from '../finding.ts';

export * from './captures.ts';
export * from './scenario.ts';

/** Every probe that is sent to a peer's pod. */
export const TO_PODS: ProbeKind[] = ['pod', 'pod-udp', 'pod-large', 'pod-icmp', 'host-pod'];
/** Every probe that is sent to a service address. */
export const TO_SERVICES: ProbeKind[] = ['service', 'host-service', 'dns'];
/** All that fails with the overlay. */
export const OVER_THE_OVERLAY: ProbeKind[] = [...TO_PODS, ...TO_SERVICES];

/** A finding's commands, one a line; with a purpose, only those of such steps. */
export function commandsOf(finding: Finding | undefined, purpose?: FixStep['purpose']): string {
  const steps = finding?.fix.filter((step) => purpose === undefined || step.purpose === purpose) ?? [];
  return steps.flatMap((step) => step.commands).join('\n');
}

/** All that a finding says, for `toContain`. */
export function textOf(finding: Finding | undefined): string {
  return JSON.stringify(finding ?? null);
}
