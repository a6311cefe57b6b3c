import type { AuditEntry } from '@podpath/api/types';
import type { Command } from 'commander';
import { type JsonOption, jsonOption, parseCount, remoteHelp } from '../options.ts';
import { printList } from '../output/table.ts';
import { list } from '../remote.ts';
import { parseTime } from '../time.ts';

type Filters = Partial<Record<'actor' | 'action' | 'target' | 'from' | 'to', string>>;

async function audit({ json, limit, ...filters }: Filters & JsonOption & { limit: number }): Promise<void> {
  printList(await list<AuditEntry>('/v1/audit', filters, limit), { json }, 'No entry matches.', {
    TIME: ({ at }) => at.replace(/\.\d+Z$/, 'Z'),
    WHO: ({ actor }) => (actor.type === 'person' ? actor.name : [actor.type, actor.name].join(' ').trim()),
    ACTION: ({ action }) => action,
    TARGET: ({ target }) => target.name ?? target.id,
    DETAILS: ({ details }) => (Object.keys(details).length > 0 ? JSON.stringify(details) : ''),
  });
}

export function registerAudit(program: Command): void {
  program
    .command('audit')
    .description('list who changed what, newest first')
    .option('--actor <name>', 'only this person or key')
    .option('--action <action>', 'such as cluster.created, or cluster for all of its kind')
    .option('--target <name>', 'only changes to this cluster, channel or other object')
    .option('--from <time>', 'an RFC 3339 time, or an age such as 7d', parseTime)
    .option('--to <time>', 'the same', parseTime)
    .option('--limit <count>', 'the most entries to show', parseCount, 100)
    .addOption(jsonOption())
    .addHelpText('after', remoteHelp('audit --from 7d', 'audit --action exception --target prod-mtu'))
    .action(audit);
}
