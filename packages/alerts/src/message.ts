import type { Blame, Finding } from '@podpath/engine';

/** An incident as receivers are told of it. It is a copy, so it outlives its cluster. */
export interface Alert extends Blame {
  cluster: { id: string; name: string; labels: Record<string, string> };
  incidentId: string;
  /** While a fault flaps, its later incidents go on in the same conversation; this is the newest. */
  latestIncidentId: string;
  finding: Finding;
  openedAt: number;
  acknowledged: boolean;
  /** How often the fault has come back soon after it cleared. */
  reopenings: number;
  /** Set in a message that was queued while a silence muted the incident. */
  silencedUntil?: number;
  resolution?: { at: number; reason: 'recovered' | 'accepted' | 'cluster-archived' | 'cluster-deleted' };
}

/** `refresh` repeats the present state to a receiver that needs it, and wakes nobody. */
export const MESSAGE_KINDS = ['opened', 'updated', 'reminder', 'acknowledged', 'refresh', 'resolved', 'test'] as const;
export type MessageKind = (typeof MESSAGE_KINDS)[number];

/** What a sender remembers of one incident between messages, such as its Slack thread. */
export type SenderMemory = Record<string, string>;

export interface Message {
  /** The same on every attempt. */
  id: string;
  kind: MessageKind;
  createdAt: number;
  alert: Alert;
  memory?: SenderMemory | null;
}

export function incidentUrl({ kind, alert }: Message, publicUrl: string): string {
  return kind === 'test' ? publicUrl : `${publicUrl}/incidents/${alert.latestIncidentId}`;
}

/** What a test message carries, shaped like a real alert so that a receiver's parsing is tested too. */
export function testAlert(id: string, now: number): Alert {
  return {
    cluster: { id: 'test', name: 'podpath-test', labels: {} },
    incidentId: id,
    latestIncidentId: id,
    finding: {
      rule: 'test',
      severity: 'info',
      confidence: 'confirmed',
      nodes: [],
      summary: 'This is a test message from podpath. The channel works.',
      impact: { summary: 'Nothing is broken.', nodes: [], failingPaths: 0, examples: [] },
      evidence: [],
      fix: [],
      docs: '/docs',
    },
    upgrade: null,
    changes: [],
    openedAt: now,
    acknowledged: false,
    reopenings: 0,
  };
}
