import { z } from 'zod';
import { type DatapathDrops, type DatapathEntries, MAX_DROP_COUNTERS } from '../wire/index.ts';
import { address, cidr, count, type EntrySchemas, marker, name } from './values.ts';

export function datapathSchemas(): EntrySchemas<DatapathEntries> {
  return {
    agentStatus: z.object({
      problems: z.array(z.object({ part: name, state: name })),
      hostRouting: z.enum(['legacy', 'bpf']).optional(),
      masquerading: z.enum(['iptables', 'bpf', 'off']).optional(),
      encryption: name.optional(),
    }),
    ipcache: z.object({ prefix: cidr, identity: count.optional(), endpoint: address.optional(), skipsTunnel: marker }),
    tunnelMap: z.object({ address, endpoint: address }),
  };
}

export const datapathDropsSchema: z.ZodType<DatapathDrops[]> = z
  .array(z.object({ reason: name, direction: name, packets: count, recent: count.optional() }))
  .max(MAX_DROP_COUNTERS);
