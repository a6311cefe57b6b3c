import type { Command } from 'commander';

const EXAMPLES = `
Run any number of these, and at least one \`podpath worker\`. See docs/settings.md.

Example:
  DATABASE_URL=postgres://… REDIS_URL=redis://… HOST=0.0.0.0 podpath api`;

async function api(): Promise<void> {
  const { readSharedSettings } = await import('@podpath/runtime');
  const { runService } = await import('../service/run.ts');
  await runService(readSharedSettings(process.env, '`podpath api`'), { api: true, worker: false });
}

export function registerApi(program: Command): void {
  program.command('api').description('run only the API and the dashboard').addHelpText('after', EXAMPLES).action(api);
}
