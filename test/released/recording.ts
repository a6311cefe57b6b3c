// What the recorder saw a release do, as it is kept in `fixtures/`.
import { readFileSync, writeFileSync } from 'node:fs';
import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';
import type { CommandLine } from './command-line.ts';
import type { Notice } from './receiver.ts';

// biome-ignore lint/suspicious/noExplicitAny: tests read whatever JSON came back
export type Json = any;

/** A report exactly as it was sent, and the release's answer. */
export interface SentReport {
  at: number;
  cluster: string;
  remoteAddress: string;
  gzip: boolean;
  body: string;
  status: number;
  reply: Json;
}

export interface Answer {
  /** Names one of the recording's keys. */
  key: string;
  path: string;
  status: number;
  reply: Json;
}

export interface Recording {
  /** When the database was dumped. Earlier reports are in it, and later ones are not. */
  dumpedAt: number;
  settings: { adminKey: string; operatorKey: string; encryptionKey: string };
  /** The major version of Postgres in the release's embedded data folder. */
  embeddedVersion: string;
  /** The SHA-256 of each migration. */
  migrations: Record<string, string>;
  keys: Record<string, string>;
  /** By cluster name. */
  tokens: Record<string, string>;
  revokedToken: string;
  receiverUrl: string;
  /** Each channel's secret fields, by its name. */
  destinations: Record<string, Record<string, string>>;
  /** In the order in which they were answered. */
  reports: SentReport[];
  /** Asked at `dumpedAt`. */
  answers: Answer[];
  notices: Notice[];
  commandLine: CommandLine;
}

type Fixture = 'recording.json' | 'database.sql';

const pathOf = (name: Fixture): URL => new URL(`fixtures/${name}.br`, import.meta.url);

export function readFixture(name: Fixture): string {
  return brotliDecompressSync(readFileSync(pathOf(name))).toString();
}

export function writeFixture(name: Fixture, text: string): void {
  writeFileSync(pathOf(name), brotliCompressSync(text, { params: { [constants.BROTLI_PARAM_LGWIN]: 24 } }));
}
