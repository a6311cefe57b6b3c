// What programs written against a4f552d rely on.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { openTestApi } from '@podpath/api/testing';
import { ruleCatalogue } from '@podpath/engine';
import { expect, it, onTestFinished } from 'vitest';
import { PODPATH } from '../support/service.ts';
import { readCommandLine } from './command-line.ts';
import { lostFields, openApiBreaks } from './contract.ts';
import { type Recording, readFixture } from './recording.ts';

const recording: Recording = JSON.parse(readFixture('recording.json'));
const answerTo = (path) => recording.answers.find((answer) => answer.path === path).reply;

it('has not edited a released migration', () => {
  const hashOf = (name) =>
    createHash('sha256')
      .update(readFileSync(new URL(`../../migrations/${name}`, import.meta.url)))
      .digest('hex');
  expect(Object.keys(recording.migrations)).toContain('0000_initial.sql');
  for (const [name, hash] of Object.entries(recording.migrations)) expect(hashOf(name), name).toBe(hash);
});

it('has every rule id', () => {
  const released = answerTo('/v1/rules').data.map(({ id }) => id);
  expect(released).toContain('forwarding-off');
  expect(released.filter((id) => !ruleCatalogue.some((rule) => rule.id === id))).toEqual([]);
});

it('has every command and flag, and takes the same arguments', async () => {
  const today = await readCommandLine(PODPATH);
  expect(recording.commandLine['silences add'].flags).toEqual(expect.arrayContaining(['-c <>', '--json']));
  for (const [command, { flags, requiredArguments, mostArguments }] of Object.entries(recording.commandLine)) {
    expect(today[command]?.flags, command).toEqual(expect.arrayContaining(flags));
    expect(today[command].requiredArguments, command).toBeLessThanOrEqual(requiredArguments);
    expect(today[command].mostArguments, command).toBeGreaterThanOrEqual(mostArguments);
  }
});

it('has every route, parameter and field of the OpenAPI document', async () => {
  const api = await openTestApi();
  onTestFinished(api.close);
  expect(openApiBreaks(answerTo('/openapi.json'), (await api.as()('GET', '/openapi.json')).body)).toEqual([]);
});

it.each([
  ['get /v1/rules is gone', ({ paths }) => delete paths['/v1/rules']],
  ['.finding.docs is gone', ({ components }) => delete components.schemas.Finding.properties.docs],
  ['.severity is never info', ({ components }) => components.schemas.Finding.properties.severity.enum.pop()],
  ['.findings has become optional', ({ components }) => components.schemas.Health.required.splice(3, 1)],
  [
    'query.limit has become required',
    ({ paths }) =>
      Object.assign(
        paths['/v1/keys'].get.parameters.find(({ name }) => name === 'limit'),
        { required: true },
      ),
  ],
])('would notice that %s', (message, edit) => {
  const edited = structuredClone(answerTo('/openapi.json'));
  edit(edited);
  expect(openApiBreaks(answerTo('/openapi.json'), edited).join('\n')).toContain(message);
});

it('would notice a field that a reply has lost', () => {
  expect(lostFields({ data: [{ a: 1, b: 1, c: 1 }] }, { data: [{ a: 2, b: '1', d: 1 }] })).toEqual([
    '.data[].b: number',
    '.data[].c: number',
  ]);
});
