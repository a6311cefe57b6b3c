import type { Key } from '@podpath/api/types';
import { type Command, Option } from 'commander';
import { type JsonOption, jsonOption, labelOption, remoteHelp } from '../options.ts';
import { printResult } from '../output/style.ts';
import { labelList, printList, relativeTime } from '../output/table.ts';
import { list, path, send } from '../remote.ts';
import { parseDuration } from '../time.ts';
import { registerKeysRecover } from './keys-recover.ts';

interface AddOptions extends JsonOption {
  role: Key['role'];
  label?: Record<string, string>;
  expiresIn?: number;
}

const ROLES: Key['role'][] = ['admin', 'responder', 'read-only'];

async function listAll(options: JsonOption): Promise<void> {
  printList(await list<Key>('/v1/keys'), options, 'No keys.', {
    ID: (key) => key.id,
    NAME: (key) => key.name,
    ROLE: (key) => key.role,
    CLUSTERS: (key) => labelList(key.clusterLabels) || 'all',
    'LAST USED': (key) => relativeTime(key.lastUsedAt),
    EXPIRES: (key) => relativeTime(key.expiresAt),
  });
}

async function add(name: string, options: AddOptions): Promise<void> {
  const { role, label, expiresIn } = options;
  const expiresAt = expiresIn === undefined ? undefined : new Date(Date.now() + expiresIn).toISOString();
  const made = await send<Key & { key: string }>('POST', '/v1/keys', { name, role, clusterLabels: label, expiresAt });
  if (!options.json) console.error(`The new ${role} key, shown only this once:`);
  printResult(made, options, made.key);
}

async function remove(id: string): Promise<void> {
  await send('DELETE', path`/v1/keys/${id}`);
  console.log('Revoked. It stops working within seconds.');
}

export function registerKeys(program: Command): void {
  const keys = program
    .command('keys')
    .description('manage API keys')
    .addHelpText('after', remoteHelp('keys add ci --role read-only -l env=prod --expires-in 90d', 'keys list'));
  keys.command('list', { isDefault: true }).description('list the keys').addOption(jsonOption()).action(listAll);
  keys
    .command('add <name>')
    .description('make a key')
    .addOption(new Option('--role <role>', 'what it may do').choices(ROLES).default('read-only'))
    .addOption(labelOption('limit it to clusters with this label'))
    .option('--expires-in <duration>', 'such as 90d', parseDuration)
    .addOption(jsonOption())
    .action(add);
  keys.command('remove <id>').description('revoke a key').action(remove);
  registerKeysRecover(keys);
}
