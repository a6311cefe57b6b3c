// The store keeps alerts and conversations as plain JSON, since it does not know the alert pipeline's types.
import type { Alert, Conversation } from '@podpath/alerts';
import { blameDocument, checkStored, findingDocument } from '@podpath/store';
import { z } from 'zod';

const alert: z.ZodType<Alert> = blameDocument.and(
  z.object({
    cluster: z.object({ id: z.string(), name: z.string(), labels: z.record(z.string(), z.string()) }),
    incidentId: z.string(),
    latestIncidentId: z.string(),
    finding: findingDocument,
    openedAt: z.number(),
    acknowledged: z.boolean(),
    reopenings: z.number(),
  }),
);

const conversation: z.ZodType<Conversation> = z.object({
  alert,
  revision: z.number(),
  edition: z.number(),
  changedAt: z.number(),
  closesAt: z.number().nullable(),
});

export function toAlert(stored: unknown): Alert {
  return checkStored(alert, 'alert', stored);
}

export function toConversation(stored: unknown): Conversation {
  return checkStored(conversation, 'conversation', stored);
}
