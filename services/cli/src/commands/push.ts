import { setTimeout as sleep } from 'node:timers/promises';
import { chunkFacts, type Report } from '@podpath/snapshot/wire';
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

const TOO_LARGE = 'the capture is too large to push. Reporters take larger clusters.';

const PROGRESS_EVERY_MS = 2000;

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

/** Says nothing of a push that is over in a moment. */
function progressSince(startedAt: number): (step: { done: number; total: number }) => void {
  let shownAt = startedAt;
  return ({ done, total }) => {
    if (Date.now() - shownAt < PROGRESS_EVERY_MS) return;
    shownAt = Date.now();
    const secondsLeft = Math.round((((shownAt - startedAt) / done) * (total - done)) / 1000);
    console.error(`Read ${done} of ${total} nodes; about ${secondsLeft} s to go`);
  };
}

async function run(folder: string, { at }: { at?: string }): Promise<void> {
  const client = connect('PODPATH_TOKEN');
  const { CaptureReports, readCaptureInSteps } = await import('@podpath/snapshot/capture');
  const reports = new CaptureReports();
  const reading = readCaptureInSteps(folder);
  const showProgress = progressSince(Date.now());
  let step = reading.next();
  for (; !step.done; step = reading.next()) {
    for (const report of reports.addNode(step.value.name, chunkFacts(step.value.facts))) await send(client, report);
    showProgress(step.value);
  }
  for (const report of reports.finish(step.value, at)) await send(client, report);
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
