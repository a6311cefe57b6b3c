// One fault is one conversation, even if it flaps and so spans several incidents.
//
// A fault that comes back is announced at once, because its receivers believe that it is gone. From then on it is the
// resolution that waits, and further returns join the same conversation. Damping thus never hides an outage.
import type { Alert } from '../message.ts';

/** A fault that returns within this time of clearing has reopened. */
export const FLAP_WINDOW_MS = 30 * 60_000;
const FIRST_HOLD_MS = 2 * 60_000;
const MAX_HOLD_MS = 16 * 60_000;

export interface Conversation {
  alert: Alert;
  /** Counts the changes worth a message. */
  revision: number;
  /** Counts every change. */
  edition: number;
  changedAt: number;
  /** When its resolution is, or was, announced. Null while the fault lasts. */
  closesAt: number | null;
}

/** An incident as the evaluation last left it. */
export type IncidentState = Omit<Alert, 'latestIncidentId' | 'reopenings'>;

function isSameFault(earlier: Alert, { cluster, finding }: IncidentState): boolean {
  if (earlier.cluster.id !== cluster.id || earlier.finding.rule !== finding.rule) return false;
  const nodes = new Set(earlier.finding.nodes);
  return nodes.size === 0 || finding.nodes.some((node) => nodes.has(node));
}

function isWorse({ finding: before }: Alert, { finding: after }: IncidentState): boolean {
  const known = new Set(before.nodes);
  const escalated = after.severity === 'critical' && before.severity !== 'critical';
  return escalated || after.nodes.some((node) => !known.has(node));
}

function holdMs({ reopenings, resolution }: Alert): number {
  if (reopenings === 0 || resolution?.reason !== 'recovered') return 0;
  return Math.min(MAX_HOLD_MS, FIRST_HOLD_MS * 2 ** (reopenings - 1));
}

/** The conversation after its incident changed. `notable` says whether the change is worth a message. */
export function advance(
  conversation: Conversation,
  incident: IncidentState,
  notable: boolean,
  now: number,
): Conversation {
  const { incidentId, openedAt, reopenings } = conversation.alert;
  const alert = { ...incident, incidentId, openedAt, reopenings, latestIncidentId: incident.incidentId };
  const isUpdate = notable && !alert.resolution;
  return {
    alert,
    revision: conversation.revision + (isUpdate ? 1 : 0),
    edition: conversation.edition + 1,
    changedAt: isUpdate ? now : conversation.changedAt,
    closesAt: alert.resolution ? now + holdMs(alert) : null,
  };
}

/** The conversation of a new incident. `known` must include its cluster's that ended within the flap window. */
export function begin(incident: IncidentState, known: readonly Conversation[], now: number): Conversation {
  const [earlier] = known
    .filter(
      ({ alert, closesAt }) => closesAt !== null && now - closesAt < FLAP_WINDOW_MS && isSameFault(alert, incident),
    )
    .sort((a, b) => b.alert.reopenings - a.alert.reopenings);
  const reopenings = earlier ? earlier.alert.reopenings + 1 : 0;
  if (earlier?.closesAt && earlier.closesAt > now) {
    const held = { ...earlier, alert: { ...earlier.alert, reopenings } };
    const { acknowledged } = earlier.alert;
    return advance(held, { ...incident, acknowledged }, isWorse(earlier.alert, incident), now);
  }
  const alert = { ...incident, latestIncidentId: incident.incidentId, reopenings };
  return { alert, revision: 1, edition: 1, changedAt: now, closesAt: null };
}
