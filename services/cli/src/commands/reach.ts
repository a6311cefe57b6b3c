import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Reach } from '@podpath/api/types';
import type { ReachOptions, ReachPage, ReachRow } from '@podpath/engine';
import type { PolicyFile } from '@podpath/snapshot/capture';
import type { KubePolicy } from '@podpath/snapshot/wire';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { clusterOption, type JsonOption, jsonOption, parseCount } from '../options.ts';
import { renderReach } from '../output/reach.ts';
import { printable, printJson } from '../output/style.ts';
import { get, path, send, withQuery } from '../remote.ts';
import { parseTime } from '../time.ts';

interface Options extends JsonOption, Pick<ReachOptions, 'port' | 'protocol'> {
  cluster?: string;
  capture?: string;
  at?: string;
  with?: string;
}

const HELP = `
FROM and TO are each NAMESPACE/NAME (a service, workload or pod), a namespace, host:NODE, an address, or '*' (the
default) for every workload. Where a service and a workload share a name, workload:NAMESPACE/NAME names the workload.
--cluster needs PODPATH_KEY; --capture works offline.
Exit code: 0 all allowed, 1 any denied, else 2. With --with: 1 if a connection would close, 2 if one may, else 0.

Examples:
  podpath reach -c prod shop/web shop/db --port 5432
  podpath reach -c prod '*' pay --port 8080 --at 2h
  podpath reach -c prod --port 5432 --with default-deny.yaml`;

const PROTOCOLS = ['tcp', 'udp', 'sctp', 'icmp'];
const PAGE_SIZE = 1000;

function parseProtocol(text: string): string {
  if (!PROTOCOLS.includes(text.toLowerCase())) throw new InvalidArgumentError(`Give one of ${PROTOCOLS.join(', ')}.`);
  return text.toLowerCase();
}

async function readProposal(file: string): Promise<PolicyFile> {
  const { readPolicyFile } = await import('@podpath/snapshot/capture');
  if (file === '-') return readPolicyFile('standard input', await buffer(process.stdin));
  const bytes = await readFile(file).catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`${file}: ${code === 'ENOENT' ? 'there is no such file' : `it cannot be read (${code})`}`);
  });
  return readPolicyFile(file, bytes);
}

/** Made from the trimmed policy, so that a header in an HTTP rule is not sent. The service reads no API version. */
function manifestOf({ group, kind, spec: { specs, ...spec }, ...metadata }: KubePolicy): object {
  return { apiVersion: `${group}/v1`, kind, metadata, spec, specs };
}

async function askService(cluster: string, at: string | undefined, options: ReachOptions): Promise<ReachPage> {
  const { proposed, ...question } = options;
  const route = path`/v1/clusters/${cluster}/reach`;
  const answer: ReachPage = { rows: [], notes: [] };
  let cursor: string | undefined;
  do {
    const query = { ...question, at, limit: PAGE_SIZE, cursor };
    const page: Reach = await (proposed
      ? send('POST', withQuery(route, query), { policies: proposed.map(manifestOf) })
      : get(route, query));
    answer.rows.push(...page.data);
    answer.notes = page.notes;
    cursor = page.nextCursor ?? undefined;
  } while (cursor !== undefined);
  return answer;
}

async function ask({ cluster, capture, at }: Options, question: ReachOptions): Promise<ReachPage> {
  if (cluster !== undefined) return askService(cluster, at, question);
  if (capture === undefined) throw new Error('say where to look, with --cluster NAME or --capture DIR');
  const { readCapture, stateOfCapture } = await import('@podpath/snapshot/capture');
  const { reach } = await import('@podpath/engine');
  return reach(stateOfCapture(readCapture(capture), Date.now()), question);
}

function exitCodeOf(rows: readonly ReachRow[]): number {
  if (rows.some(({ verdict }) => verdict === 'denied')) return 1;
  // A connection that was denied cannot close.
  return rows.some(({ verdict, before }) => verdict === 'unknown' && before !== 'denied') ? 2 : 0;
}

async function run(from: string | undefined, to: string | undefined, options: Options): Promise<void> {
  const proposal = options.with === undefined ? undefined : await readProposal(options.with);
  const { port, protocol } = options;
  const { rows, notes } = await ask(options, { from, to, port, protocol, proposed: proposal?.policies });
  if (options.json) printJson(rows);
  else console.log(renderReach(rows, proposal !== undefined));
  for (const note of [...(proposal?.notes ?? []), ...notes]) console.error(`Note: ${printable(note)}`);
  process.exitCode = exitCodeOf(rows);
}

export function registerReach(program: Command): void {
  program
    .command('reach [from] [to]')
    .description('say whether network policies allow a connection, and which policy decides')
    .option('--port <port>', "the receiver's port", parseCount)
    .option('--protocol <protocol>', `${PROTOCOLS.join(', ')}; default: the service's own, or tcp`, parseProtocol)
    .addOption(clusterOption())
    .addOption(new Option('--capture <dir>', 'a capture instead of a cluster').conflicts(['cluster', 'at']))
    .option('--at <time>', 'a past moment: an RFC 3339 time, or an age such as 2h', parseTime)
    .option('--with <file>', 'list what these policies would open or close; - reads standard input')
    .addOption(jsonOption())
    .addHelpText('after', HELP)
    .action(run);
}
