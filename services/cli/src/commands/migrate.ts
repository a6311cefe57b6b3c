import type { Command } from 'commander';

const EXAMPLES = `
serve, api and worker do this themselves as they start.

Example:
  DATABASE_URL=postgres://… podpath migrate`;

async function migrate(): Promise<void> {
  const { readSettings } = await import('@podpath/runtime');
  const { openService } = await import('../service/open.ts');
  const service = await openService(readSettings(process.env));
  await service.close();
  console.log('The database is up to date.');
}

export function registerMigrate(program: Command): void {
  program
    .command('migrate')
    .description("bring the database's schema up to date")
    .addHelpText('after', EXAMPLES)
    .action(migrate);
}
