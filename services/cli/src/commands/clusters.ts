import type { Cluster, Registration, Rotation } from '@podpath/api/types';
import type { Command } from 'commander';
import { collect, type JsonOption, jsonOption, labelOption, remoteHelp } from '../options.ts';
import { printable, printResult, wrap } from '../output/style.ts';
import { labelList, printList, relativeTime } from '../output/table.ts';
import { get, list, path, send } from '../remote.ts';
import { parseDuration } from '../time.ts';

type LabelOptions = JsonOption & { label?: Record<string, string> };

export const NO_CLUSTERS = 'No clusters. Add one with `podpath clusters add NAME`.';

function tokenText({ token }: Registration | Rotation): string {
  return `Its token, shown only this once:\n\n  ${token}`;
}

/** An older service sends no `promptCommand`. */
function commandsText(purpose: string, { command, promptCommand }: Rotation['replace']): string[] {
  const prompting = `Or be asked for the token, which keeps it out of your shell's history:\n\n${promptCommand}`;
  return [`${purpose}:\n\n${command}`, ...(promptCommand ? [prompting] : [])];
}

function whereToRun({ install }: Registration | Rotation): string {
  return install.needsCheckout ? ', from a checkout of podpath' : '';
}

function installText(registration: Registration | Rotation): string {
  const missing = registration.install.missing.map((item) => wrap(item, '  - '));
  return [
    tokenText(registration),
    ...commandsText(`Install the reporters${whereToRun(registration)}`, registration.install),
    ...(missing.length > 0 ? [`Before that:\n${missing.join('\n')}`] : []),
    'Or feed it captures, with nothing installed: PODPATH_TOKEN=<the token> podpath push DIR',
  ].join('\n\n');
}

/** An older service sends no `replace`. */
function rotationText(rotation: Rotation): string {
  if (!rotation.replace) return installText(rotation);
  return [
    tokenText(rotation),
    ...commandsText(`Give it to the reporters${whereToRun(rotation)}`, rotation.replace),
    'If the release has an existingSecret, put the token in that Secret instead.',
    'If the reporters are not installed yet, follow docs/connecting.md with this token.',
  ].join('\n\n');
}

async function add(name: string, options: LabelOptions & { context?: string }): Promise<void> {
  const spec = { name, labels: options.label, kubectlContext: options.context };
  const cluster = await send<Registration>('POST', '/v1/clusters', spec);
  printResult(cluster, options, `Added ${cluster.name}. ${installText(cluster)}`);
}

async function listArchived(options: LabelOptions): Promise<void> {
  const query = { labels: labelList(options.label) || undefined, archived: 'true' };
  printList(await list<Cluster>('/v1/clusters', query), options, 'No archived clusters.', {
    NAME: (cluster) => cluster.name,
    ID: (cluster) => cluster.id,
    ARCHIVED: (cluster) => relativeTime(cluster.archivedAt),
    LABELS: (cluster) => labelList(cluster.labels),
  });
}

async function listAll(options: LabelOptions & { archived?: true }): Promise<void> {
  if (options.archived) return listArchived(options);
  const clusters = await list<Cluster>('/v1/clusters', { labels: labelList(options.label) || undefined });
  printList(clusters, options, options.label ? 'No cluster has these labels.' : NO_CLUSTERS, {
    NAME: (cluster) => cluster.name,
    STATUS: (cluster) => cluster.status,
    REPORTING: (cluster) => `${cluster.reportingNodeCount}/${cluster.nodeCount}`,
    'LAST REPORT': (cluster) => relativeTime(cluster.lastReportAt),
    LABELS: (cluster) => labelList(cluster.labels),
  });
}

async function setContext(name: string, context: string | undefined, options: JsonOption): Promise<void> {
  const cluster = await send<Cluster>('PATCH', path`/v1/clusters/${name}`, { kubectlContext: context ?? null });
  printResult(
    cluster,
    options,
    `The commands for ${cluster.name} name ${context ? `the context ${context}` : 'no context'}.`,
  );
}

async function relabel(name: string, options: LabelOptions & { remove?: string[] }): Promise<void> {
  const { label, remove: unwanted } = options;
  if (!(label ?? unwanted)) throw new Error('say what to change with --label or --remove');
  const { id, labels: old } = await get<Cluster>(path`/v1/clusters/${name}`);
  const labels = { ...Object.fromEntries(Object.entries(old).filter(([key]) => !unwanted?.includes(key))), ...label };
  const cluster = await send<Cluster>('PATCH', path`/v1/clusters/${id}`, { labels });
  printResult(
    cluster,
    options,
    printable(`${cluster.name} is labelled ${labelList(cluster.labels) || 'with nothing'}.`),
  );
}

async function rotateToken(name: string, options: JsonOption & { overlap?: number }): Promise<void> {
  const overlapSeconds = options.overlap === undefined ? undefined : options.overlap / 1000;
  const rotated = await send<Rotation>('POST', path`/v1/clusters/${name}/tokens`, { overlapSeconds });
  printResult(rotated, options, `Rotated. ${rotationText(rotated)}`);
}

async function archive(name: string, options: JsonOption): Promise<void> {
  const cluster = await send<Cluster>('POST', path`/v1/clusters/${name}/archive`);
  printResult(cluster, options, `Archived ${cluster.name}. Its name is free, and its history is under ${cluster.id}.`);
}

async function remove(name: string): Promise<void> {
  await send('DELETE', path`/v1/clusters/${name}`);
  console.log(`Removed ${name} and its history.`);
}

export function registerClusters(program: Command): void {
  const clusters = program
    .command('clusters')
    .description('add, list and remove clusters')
    .addHelpText(
      'afterAll',
      remoteHelp('clusters add prod -l env=prod', 'clusters list -l env=prod', 'clusters remove prod'),
    );
  clusters
    .command('list', { isDefault: true })
    .description('list the clusters')
    .addOption(labelOption('only clusters with this label'))
    .option('--archived', 'list the archived clusters instead')
    .addOption(jsonOption())
    .action(listAll);
  clusters
    .command('add <name>')
    .description('register a cluster, and print its token and install command')
    .addOption(labelOption('a label for filters and silences'))
    .option('--context <name>', 'the kubectl context that the commands of its fixes should name')
    .addOption(jsonOption())
    .action(add);
  clusters
    .command('label <name>')
    .description("set or remove some of a cluster's labels")
    .addOption(labelOption('a label to set'))
    .option('--remove <key>', 'a label to remove; may be repeated', collect)
    .addOption(jsonOption())
    .action(relabel);
  clusters
    .command('set-context <name> [context]')
    .description('set the kubectl context that the commands of its fixes name; leave it out to name none')
    .addOption(jsonOption())
    .action(setContext);
  clusters
    .command('rotate-token <name>')
    .description('make a new token')
    .option('--overlap <duration>', 'how long the earlier ones go on working (default: 1d)', parseDuration)
    .addOption(jsonOption())
    .action(rotateToken);
  clusters
    .command('archive <name>')
    .description('retire a cluster for good: keep its history, end its tokens and free its name')
    .addOption(jsonOption())
    .action(archive);
  clusters
    .command('remove <name>')
    .description('delete a cluster and its history, and resolve its incidents')
    .action(remove);
}
