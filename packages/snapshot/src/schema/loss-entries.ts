import { z } from 'zod';
import { CHECK_TYPES, type NodeEntries, type ProbeKind } from '../wire/index.ts';
import { address, count, type EntrySchemas, marker, name, textUpTo } from './values.ts';

type LossFact = 'counts' | 'counters' | 'starved' | 'survey' | 'checks';

const LOST_FITS = 'must not have lost more than it sent';
const lostFits = ({ sent, lost }: { sent: number; lost: number }): boolean => lost <= sent;

export function lossSchemas(): EntrySchemas<Pick<NodeEntries, LossFact>> {
  const amount = z.number().min(0);
  return {
    counts: z
      .object({
        kind: name as unknown as z.ZodType<ProbeKind>,
        to: name.optional(),
        address: address.optional(),
        sent: count,
        lost: count,
        lostOutbound: count.optional(),
        refused: count.optional(),
        rttMicros: amount.optional(),
        usualRttMicros: amount.optional(),
        peerIsStarved: marker,
      })
      .refine(lostFits, LOST_FITS),
    counters: z.object({ source: name, name, device: name.optional(), grewBy: amount, seconds: amount }),
    starved: z.object({ lateMillis: amount, cpuPressure: amount.optional() }),
    survey: z.object({ id: name, sent: count, lost: count, rttMicros: amount.optional() }).refine(lostFits, LOST_FITS),
    checks: z.object({
      name,
      type: z.enum(CHECK_TYPES),
      target: textUpTo(2048),
      result: z.enum(['ok', 'fail']),
      failure: name.optional(),
      status: count.optional(),
      passesFromHost: z.boolean().optional(),
    }),
  };
}
