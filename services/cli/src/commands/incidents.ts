import type { Incident } from '@podpath/api/types';
import type { Command } from 'commander';
import { clusterOption, type JsonOption, jsonOption, parseCount, remoteHelp } from '../options.ts';
import { renderFinding } from '../output/diagnosis.ts';
import { nameList, paint, printResult, wrap } from '../output/style.ts';
import { printList, relativeTime } from '../output/table.ts';
import { get, list, path, send } from '../remote.ts';

function stateOf({ status, acknowledgedAt }: Incident): string {
  return status === 'open' && acknowledgedAt ? 'acknowledged' : status;
}

async function listAll(options: JsonOption & { cluster?: string; open?: true; limit: number }): Promise<void> {
  const query = { cluster: options.cluster, status: options.open && 'open' };
  printList(await list<Incident>('/v1/incidents', query, options.limit), options, 'No incidents.', {
    ID: (incident) => incident.id,
    CLUSTER: (incident) => incident.cluster.name,
    STATUS: stateOf,
    SEVERITY: (incident) => incident.finding.severity,
    RULE: (incident) => incident.finding.rule,
    NODES: (incident) => nameList(incident.finding.nodes, 3),
    OPENED: (incident) => relativeTime(incident.openedAt),
  });
}

function historyOf({ upgrade, changes }: Incident): string[] {
  const lines = [
    ...(upgrade?.changes.map(({ component, from, to }) => `${component} ${from} → ${to}`) ?? []),
    ...changes.map((change) => change.text),
  ];
  const heading = paint('bold', upgrade ? 'The upgrade to blame' : 'The last relevant change');
  return lines.length > 0 ? [[heading, ...lines.map((line) => wrap(line, '  - '))].join('\n')] : [];
}

async function show(id: string, options: JsonOption): Promise<void> {
  const incident = await get<Incident>(path`/v1/incidents/${id}`);
  const title = `${incident.cluster.name}: ${stateOf(incident)}, opened ${relativeTime(incident.openedAt)}\n${incident.url}`;
  printResult(incident, options, [title, renderFinding(incident.finding), ...historyOf(incident)].join('\n\n'));
}

async function acknowledge(id: string, options: JsonOption): Promise<void> {
  const incident = await send<Incident>('POST', path`/v1/incidents/${id}/acknowledge`);
  printResult(
    incident,
    options,
    `Acknowledged ${incident.finding.rule} on ${incident.cluster.name}. Its reminders stop.`,
  );
}

export function registerIncidents(program: Command): void {
  const incidents = program
    .command('incidents')
    .description('list, show and acknowledge incidents')
    .addHelpText('afterAll', remoteHelp('incidents --open', 'incidents show ID', 'incidents ack ID'));
  incidents
    .command('list', { isDefault: true })
    .description('list incidents, newest first')
    .addOption(clusterOption())
    .option('--open', 'leave out the resolved ones')
    .option('--limit <count>', 'the most to list', parseCount, 100)
    .addOption(jsonOption())
    .action(listAll);
  incidents
    .command('show <id>')
    .description('show the cause, the upgrade and the fix')
    .addOption(jsonOption())
    .action(show);
  incidents.command('ack <id>').description('acknowledge an incident').addOption(jsonOption()).action(acknowledge);
}
