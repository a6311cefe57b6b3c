import { createReadStream } from 'node:fs';
import type { FleetChange, FleetDescription } from '@podpath/api/types';
import type { Command } from 'commander';
import { ApiError } from '../client.ts';
import type { FleetFile } from '../fleet/file.ts';
import { type JsonOption, jsonOption, remoteHelp } from '../options.ts';
import { paint, printable, printResult } from '../output/style.ts';
import { get, send } from '../remote.ts';

interface ApplyOptions extends JsonOption {
  file: string;
  dryRun?: true;
  prune?: true;
}

const MARKS = { create: ['green', '+'], update: ['yellow', '~'], delete: ['red', '-'], archive: ['red', '-'] } as const;
const SECRET_NAMES = { clusters: 'token', channels: 'signing secret', exceptions: '' };

function changeLines({ list, name, action, fields, secret }: FleetChange): string[] {
  const show = (value: unknown): string => (value === undefined ? 'none' : JSON.stringify(value));
  const details = fields.map(({ field, from, to }) => {
    if (from === undefined && to === undefined) return `${field}: changed`;
    return `${field}: ${action === 'create' ? show(to) : `${show(from)} → ${show(to)}`}`;
  });
  if (secret) details.push(`${SECRET_NAMES[list]}, shown only this once: ${secret}`);
  const [colour, mark] = MARKS[action];
  return [
    paint(colour, `${mark} ${action} ${list.slice(0, -1)} ${name}`),
    ...details.map((line) => `    ${printable(line)}`),
  ];
}

function summaryOf({ length }: FleetChange[], { dryRun }: ApplyOptions): string {
  if (length === 0) return 'No changes.';
  const count = length === 1 ? '1 change' : `${length} changes`;
  return dryRun ? `\n${count} to make. This was a dry run.` : `\nMade ${count}.`;
}

async function readFleetFile(path: string): Promise<FleetFile> {
  const { MAX_FILE_BYTES, parseFleetFile } = await import('../fleet/file.ts');
  const parts: Buffer[] = [];
  let size = 0;
  for await (const part of path === '-' ? process.stdin : createReadStream(path)) {
    parts.push(part);
    size += part.length;
    if (size > MAX_FILE_BYTES) break;
  }
  return parseFleetFile(path === '-' ? 'standard input' : path, Buffer.concat(parts), process.env);
}

async function apply(options: ApplyOptions): Promise<void> {
  const { lists, faultAt } = await readFleetFile(options.file);
  const body = { ...lists, dryRun: options.dryRun, prune: options.prune };
  const reply = await send<{ changes: FleetChange[] }>('POST', '/v1/fleet', body).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.errors.length === 0) throw error;
    const faults = error.errors.map(({ field, message }) => faultAt(field.replace(/^body\./, ''), message).message);
    throw new Error(printable([...faults, 'Nothing was changed.'].join('\n')));
  });
  printResult(reply, options, [...reply.changes.flatMap(changeLines), summaryOf(reply.changes, options)].join('\n'));
}

async function exportFleet(): Promise<void> {
  const { formatFleetFile } = await import('../fleet/file.ts');
  process.stdout.write(formatFleetFile(await get<FleetDescription>('/v1/fleet')));
}

export function registerApply(program: Command): void {
  program
    .command('apply')
    .description('bring clusters, channels and exceptions in line with a fleet file')
    .requiredOption('-f, --file <file>', 'the YAML file, or - for standard input')
    .option('--dry-run', 'only show the difference')
    .option('--prune', "remove what the file's lists lack; a cluster is archived")
    .addOption(jsonOption())
    .addHelpText('after', remoteHelp('apply -f fleet.yaml --dry-run', 'apply -f fleet.yaml --prune'))
    .action(apply);
  program
    .command('export')
    .description('print the fleet file, with the name of a variable in place of each secret')
    .addHelpText('after', remoteHelp('export > fleet.yaml'))
    .action(exportFleet);
}
