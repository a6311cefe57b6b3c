import type { Command } from 'commander';

const EXAMPLES = `
It needs the service's own DATABASE_URL or PODPATH_DATA_DIR, and no key. With the embedded
database, stop the service first.

Examples:
  podpath keys recover
  DATABASE_URL=postgres://… podpath keys recover --org acme --keep-others`;

async function recover(options: { org?: string; keepOthers?: true }): Promise<void> {
  const { readSettings } = await import('@podpath/runtime');
  const { recoverAdminKey } = await import('@podpath/store');
  const { openService } = await import('../service/open.ts');
  const service = await openService(readSettings(process.env));
  try {
    const { org, key, revoked } = await recoverAdminKey(service, options);
    console.error(`Earlier admin keys revoked: ${revoked}. The new admin key of ${org.name}, shown only this once:`);
    console.log(key);
  } finally {
    await service.close();
  }
}

export function registerKeysRecover(keys: Command): void {
  keys
    .command('recover')
    .description('replace a lost admin key, with access to the database')
    .option('--org <id or name>', 'the organisation (default: the first)')
    .option('--keep-others', 'leave its other admin keys working')
    .addHelpText('after', EXAMPLES)
    .action(recover);
}
