import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { readSettings } from '@podpath/runtime';
import { expect, it } from 'vitest';
import { parseAllDocuments } from 'yaml';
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

describeWith({ programs: ['helm'] }, "the service's chart", () => {
  const chart = join(INFRA, 'helm/podpath');
  const required = '--set=image.repository=example.test/podpath,existingSecret=podpath';

  it('passes helm lint', () => {
    expect(run('helm', ['lint', '--strict', chart, required])).toContain('0 chart(s) failed');
  });

  it('scales the API and the workers separately, behind an Ingress with TLS', () => {
    const values = '--set=api.replicas=5,worker.autoscaling.enabled=true,ingress.host=podpath.example';
    const rendered = parseAllDocuments(run('helm', ['template', 'podpath', chart, required, values]));
    const objects = new Map(
      rendered.map((document) => document.toJS()).map((one) => [`${one.kind} ${one.metadata.name}`, one.spec]),
    );
    expect(objects.get('Deployment podpath-api').replicas).toBe(5);
    expect(objects.get('Deployment podpath-worker').replicas).toBeUndefined();
    expect(objects.get('HorizontalPodAutoscaler podpath-worker').minReplicas).toBe(2);
    expect(objects.get('Ingress podpath-api').tls).toEqual([{ hosts: ['podpath.example'], secretName: 'podpath-tls' }]);
    const { env } = objects.get('Deployment podpath-api').template.spec.containers[0];
    expect(readSettings(Object.fromEntries(env.map(({ name, value }) => [name, value]))).publicUrl).toBe(
      'https://podpath.example',
    );
  });

  it('names a value that is missing', () => {
    expect(() => run('helm', ['template', 'podpath', chart, '--set=image.repository=x'])).toThrow('existingSecret');
  });
});
