import type { Command } from 'commander';

/** Under a minute, so that a schedule of one a minute never piles up. */
const DRAIN_SECONDS = 50;

const EXAMPLES = `
Run any number of these. See docs/settings.md.

Examples:
  DATABASE_URL=postgres://… REDIS_URL=redis://… podpath worker
  DATABASE_URL=postgres://… podpath worker --drain      from cron, say`;

async function worker(options: { drain?: true }): Promise<void> {
  const { readSettings, readSharedSettings } = await import('@podpath/runtime');
  const { drainService, runService } = await import('../service/run.ts');
  if (options.drain) await drainService(readSettings(process.env), DRAIN_SECONDS);
  else await runService(readSharedSettings(process.env, '`podpath worker`'), { api: false, worker: true });
}

export function registerWorker(program: Command): void {
  program
    .command('worker')
    .description('run only the workers, which evaluate clusters and send alerts')
    .option('--drain', `do what is due and exit, within ${DRAIN_SECONDS} seconds`)
    .addHelpText('after', EXAMPLES)
    .action(worker);
}
