import { setTimeout as sleep } from 'node:timers/promises';
import type { Report } from '@podpath/snapshot/wire';
import type { Command } from 'commander';
import { ApiError, type Client, connect } from '../client.ts';
import { parseTime } from '../time.ts';

const HELP = `
Needs PODPATH_TOKEN, the cluster's token, and PODPATH_URL unless the service is on this machine.

Examples:
  podpath push ./capture
  podpath push ./before-upgrade --at 2h
  podpath push ./before-upgrade --at 2026-03-01T14:00:00Z`;

const MOST_ATTEMPTS = 5;

const TOO_LARGE =
  'the capture is too large to push, which takes about 1,000 nodes. `podpath diagnose` and the reporters take larger clusters.';

async function send(client: Client, report: Report, attempt = 1): Promise<void> {
  try {
    await client.request('POST', '/v1/reports', report, { gzip: true });
  } catch (error) {
    if (error instanceof ApiError && error.code === 'body-too-large') throw new Error(`${TOO_LARGE} ${error.message}`);
    if (!(error instanceof ApiError) || !error.retryAfterSeconds || attempt === MOST_ATTEMPTS) throw error;
    console.error(`${error.message}; trying again in ${error.retryAfterSeconds} s`);
    await sleep(error.retryAfterSeconds * 1000);
    await send(client, report, attempt + 1);
  }
}

async function run(folder: string, { at }: { at?: string }): Promise<void> {
  const client = connect('PODPATH_TOKEN');
  const { captureToReports, readCapture } = await import('@podpath/snapshot/capture');
  for (const report of captureToReports(readCapture(folder), at)) await send(client, report);
  console.log(
    `Stored ${folder} as the cluster's state ${at ? `at ${at}` : 'now'}. \`podpath status\` shows its diagnosis.`,
  );
}

export function registerPush(program: Command): void {
  program
    .command('push')
    .description("store a capture as a cluster's state at some time")
    .argument('<dir>', 'a folder of saved command output')
    .option('--at <time>', 'when it was taken: an RFC 3339 time, or an age such as 2h (default: now)', parseTime)
    .addHelpText('after', HELP)
    .action(run);
}
