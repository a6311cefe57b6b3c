import { existsSync } from 'node:fs';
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
  const settings = readSettings(process.env);
  // Opening the service would make an empty database there.
  if (!settings.databaseUrl && !existsSync(settings.dataDir)) {
    throw new Error(`there is no database in ${settings.dataDir}. Set the service's DATABASE_URL or PODPATH_DATA_DIR.`);
  }
  const service = await openService(settings);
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
