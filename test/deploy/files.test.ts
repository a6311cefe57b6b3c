import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSettings } from '@podpath/runtime';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { COMMANDS } from '../../services/reporter/src/collect/commands.ts';
import { describeWith, program } from '../support/requirements.ts';
import { TEMPLATE } from './lambda.ts';

const INFRA = join(import.meta.dirname, '../../infra');
const SECRET = 'a-secret-of-twenty-four-characters';

function run(name, args, env = {}) {
  return execFileSync(program(name), args, { env: { ...process.env, ...env }, encoding: 'utf8', stdio: 'pipe' });
}

describeWith({ programs: ['cfn-lint'] }, 'the SAM template', () => {
  it('passes cfn-lint', () => {
    expect(run('cfn-lint', [TEMPLATE])).toBe('');
  });

  it.each(['Api', 'Worker'])('reserves no concurrency for %s at 0, which Lambda would take as "stopped"', (name) => {
    const { Parameters, Conditions, Resources } = parse(readFileSync(TEMPLATE, 'utf8'), { logLevel: 'error' });
    const [condition, ...choices] = Resources[name].Properties.ReservedConcurrentExecutions;
    expect(Parameters[`${name}Concurrency`].MinValue).toBe(0);
    expect(Conditions[condition]).toEqual([[`${name}Concurrency`, '0']]);
    expect(choices).toEqual([`${name}Concurrency`, 'AWS::NoValue']);
  });
});

describeWith({ programs: ['docker-compose'] }, 'the Compose file', () => {
  const secrets = { POSTGRES_PASSWORD: SECRET, PODPATH_ADMIN_KEY: SECRET, PODPATH_ENCRYPTION_KEYS: SECRET };
  const file = ['--file', join(INFRA, 'compose/compose.yaml'), '--env-file', join(INFRA, 'compose/.env.example')];
  const config = (env, ...flags) =>
    JSON.parse(run('docker-compose', [...file, ...flags, 'config', '--format=json'], env));

  it('gives the service settings that it accepts, with and without TLS', () => {
    const plain = config(secrets).services;
    expect(Object.keys(plain)).toEqual(['api', 'postgres', 'redis', 'worker']);
    expect(readSettings(plain.api.environment)).toMatchObject({ publicUrl: undefined, trustedProxies: 0 });

    const tls = config({ ...secrets, PODPATH_DOMAIN: 'podpath.example' }, '--profile=tls').services;
    expect(tls.proxy.command).toContain('podpath.example');
    expect(readSettings(tls.api.environment)).toMatchObject({
      publicUrl: 'https://podpath.example',
      trustedProxies: 1,
    });
  });

  it('names a secret that is missing', () => {
    expect(() => config({ ...secrets, PODPATH_ADMIN_KEY: '' })).toThrow('PODPATH_ADMIN_KEY');
  });
});

it("puts in the reporter's image the programs that the reporters run, and no others", () => {
  const dockerfile = readFileSync(join(INFRA, 'docker/reporter.Dockerfile'), 'utf8').replaceAll('\\\n', '');
  const [, gathered] = /^RUN bash gather-programs\.sh \S+ (.*)/m.exec(dockerfile);
  const collectors = Object.values(COMMANDS).map(([name]) => name);
  expect(new Set(gathered.split(/ +/))).toEqual(new Set([...collectors, 'ethtool', 'node', 'ping']));
});
