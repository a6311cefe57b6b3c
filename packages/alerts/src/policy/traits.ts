import type { DestinationKind } from '../destination.ts';

/** How one kind of receiver differs from a plain stream of messages. */
export interface Traits {
  /** People read it, so under load its messages are spaced out and merged. */
  paced?: boolean;
  /** It keeps an alert open and repeats it by itself, so it needs no reminders and must hear the end last. */
  keepsAlerts?: boolean;
  showsAcknowledgement?: boolean;
  /** It shows the present state, which can be corrected without waking anyone. */
  refreshes?: boolean;
  /** It forgets an alert that is not repeated. */
  resendEveryMs?: number;
  /** It goes on paging for an alert that is repeated, so it is given a silence of its own. */
  keepsSilences?: boolean;
}

export const TRAITS: Record<DestinationKind, Traits> = {
  webhook: {},
  'slack-webhook': { paced: true },
  'slack-bot': { paced: true, showsAcknowledgement: true, refreshes: true },
  pagerduty: { keepsAlerts: true, showsAcknowledgement: true },
  alertmanager: { keepsAlerts: true, refreshes: true, resendEveryMs: 60_000, keepsSilences: true },
};
