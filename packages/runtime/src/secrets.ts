import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const CIPHER = 'aes-256-gcm';
const FORMAT = 'v1';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** PODPATH_ENCRYPTION_KEYS lacks the key that the job needs. The message is safe to show. */
export class MissingEncryptionKey extends Error {}

/** `owner` (a row's id, say) is authenticated too, so a sealed value cannot be moved to another row. */
export interface SecretBox {
  seal(secret: string, owner: string): string;
  open(sealed: string, owner: string): string;
  /** Whether it was sealed with the newest key. */
  isCurrent(sealed: string): boolean;
}

function deriveKey(text: string): { id: string; bytes: Buffer } {
  const derived = Buffer.from(hkdfSync('sha256', text, '', 'podpath stored secrets', 36));
  return { id: derived.toString('hex', 32), bytes: derived.subarray(0, 32) };
}

/** Seals with the first key, and opens with any. */
export function createSecretBox(keyTexts: string[]): SecretBox {
  const keys = keyTexts.map(deriveKey);
  const [newest] = keys;
  return {
    seal(secret, owner) {
      if (!newest) {
        throw new MissingEncryptionKey('Storing a secret needs PODPATH_ENCRYPTION_KEYS, on the API and the workers.');
      }
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv(CIPHER, newest.bytes, nonce).setAAD(Buffer.from(owner));
      const sealed = Buffer.concat([nonce, cipher.update(secret), cipher.final(), cipher.getAuthTag()]);
      return `${FORMAT}.${newest.id}.${sealed.toString('base64url')}`;
    },
    open(sealed, owner) {
      const [, keyId, payload = ''] = sealed.split('.');
      const key = keys.find(({ id }) => id === keyId);
      if (!key) throw new MissingEncryptionKey('This secret was stored with a key that PODPATH_ENCRYPTION_KEYS lacks.');
      const bytes = Buffer.from(payload, 'base64url');
      const decipher = createDecipheriv(CIPHER, key.bytes, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(owner)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]).toString();
    },
    isCurrent: (sealed) => sealed.split('.')[1] === newest?.id,
  };
}

/** The embedded mode's own key, made at the first start. The caller holds the folder's lock. */
export function dataFolderKey(dataDir: string): string {
  const path = join(dataDir, 'encryption-key');
  if (!existsSync(path)) {
    writeFileSync(`${path}.new`, `${randomBytes(32).toString('base64')}\n`, { mode: 0o600, flush: true });
    renameSync(`${path}.new`, path);
  }
  return readFileSync(path, 'utf8').trim();
}
