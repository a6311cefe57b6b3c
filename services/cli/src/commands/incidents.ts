import type { Incident, IncidentDetail, IncidentEvent } from '@podpath/api/types';
import { type Command, Option } from 'commander';
import { clusterOption, type JsonOption, jsonOption, labelOption, parseCount, remoteHelp } from '../options.ts';
import { renderIncident, renderPostMortem, stateOf } from '../output/incident.ts';
import { nameList, printResult } from '../output/style.ts';
import { labelList, printList, relativeTime } from '../output/table.ts';
import { get, list, path, send } from '../remote.ts';
import { parseTime } from '../time.ts';

interface ListOptions extends JsonOption {
  cluster?: string;
  label?: Record<string, string>;
  rule?: string;
  severity?: string;
  from?: string;
  to?: string;
  open?: true;
  limit: number;
}

const ID_LENGTH = 36;
const MOST_MATCHES = 5;

async function listAll(options: ListOptions): Promise<void> {
  const { cluster, label, rule, severity, from, to, open, limit } = options;
  const query = { cluster, labels: labelList(label) || undefined, rule, severity, from, to, status: open && 'open' };
  printList(await list<Incident>('/v1/incidents', query, limit), options, 'No incidents.', {
    ID: (incident) => incident.id,
    CLUSTER: (incident) => incident.cluster.name,
    STATUS: stateOf,
    SEVERITY: (incident) => incident.finding.severity,
    RULE: (incident) => incident.finding.rule,
    NODES: (incident) => nameList(incident.finding.nodes, 3),
    OPENED: (incident) => relativeTime(incident.openedAt),
  });
}

/** The route of the one incident whose id starts so. */
async function routeOf(prefix: string): Promise<string> {
  if (prefix.length >= ID_LENGTH) return path`/v1/incidents/${prefix}`;
  const matches = prefix ? await list<Incident>('/v1/incidents', { idPrefix: prefix }, MOST_MATCHES) : [];
  const [id, other] = matches.map((incident) => incident.id);
  if (id === undefined) throw new Error(`There is no incident whose id starts with "${prefix}". (not-found)`);
  if (other) throw new Error(`several incidents have an id that starts with "${prefix}", such as ${id} and ${other}`);
  return path`/v1/incidents/${id}`;
}

async function show(id: string, options: JsonOption & { markdown?: true }): Promise<void> {
  const route = await routeOf(id);
  const incident = await get<IncidentDetail>(route);
  const timeline = await list<IncidentEvent>(`${route}/events`, { details: 'false' });
  const render = options.markdown ? renderPostMortem : renderIncident;
  printResult({ ...incident, timeline }, options, render(incident, timeline));
}

async function acknowledge(id: string, options: JsonOption & { note?: string }): Promise<void> {
  const incident = await send<Incident>('POST', `${await routeOf(id)}/acknowledge`, { note: options.note });
  printResult(
    incident,
    options,
    `Acknowledged ${incident.finding.rule} on ${incident.cluster.name}. Its reminders stop.`,
  );
}

async function addNote(id: string, note: string, options: JsonOption): Promise<void> {
  printResult(await send<IncidentEvent>('POST', `${await routeOf(id)}/notes`, { note }), options, 'Noted.');
}

export function registerIncidents(program: Command): void {
  const incidents = program
    .command('incidents')
    .description('list, show, acknowledge and annotate incidents; the start of an id will do')
    .addHelpText(
      'afterAll',
      remoteHelp(
        'incidents --open',
        'incidents --from 7d -l env=prod --severity critical',
        "incidents ack 3f2a --note 'Rolling back'",
        'incidents show 3f2a --markdown > post-mortem.md',
      ),
    );
  incidents
    .command('list', { isDefault: true })
    .description('list incidents, newest first')
    .addOption(clusterOption())
    .addOption(labelOption('only in clusters with this label'))
    .option('--rule <id>', 'only this rule')
    .addOption(new Option('--severity <severity>', 'only this severity').choices(['critical', 'warning']))
    .option('--from <time>', 'only those open at or after this time, or an age such as 7d', parseTime)
    .option('--to <time>', 'only those open at or before this time', parseTime)
    .option('--open', 'leave out the resolved ones')
    .option('--limit <count>', 'the most to list', parseCount, 100)
    .addOption(jsonOption())
    .action(listAll);
  incidents
    .command('show <id>')
    .description('show the cause, the upgrade, the fix and the timeline')
    .addOption(new Option('--markdown', 'write the draft of a post-mortem').conflicts('json'))
    .addOption(jsonOption())
    .action(show);
  incidents
    .command('ack <id>')
    .description('acknowledge an incident')
    .option('--note <text>', 'a note for its timeline')
    .addOption(jsonOption())
    .action(acknowledge);
  incidents
    .command('note <id> <text>')
    .description("add a note to an incident's timeline")
    .addOption(jsonOption())
    .action(addNote);
}
