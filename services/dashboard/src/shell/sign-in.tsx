import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { request } from '../api/client.ts';
import { storeKey, whySignedOut } from '../api/key.ts';
import { ProviderSignIn } from '../people/provider-sign-in.tsx';
import { Field, Form, type Values } from '../ui/form.tsx';
import { useTitle } from '../ui/layout.tsx';

async function signIn({ key = '', lasting }: Values): Promise<void> {
  if (/[^\x20-\x7e]/.test(key)) throw new Error('That holds a character that no key has. Copy the key again.');
  await request('GET', '/v1/me', undefined, key);
  storeKey(key, lasting !== undefined);
}

export function SignIn(): ReactNode {
  useTitle('Sign in');
  const action = useMutation({ mutationFn: signIn });
  const reason = action.isIdle && whySignedOut();
  return (
    <div className="card sign-in stack">
      <h1>Sign in</h1>
      {reason && (
        <p className="notice warn" role="alert">
          You have been signed out. {reason}
        </p>
      )}
      <ProviderSignIn />
      <Form action={action} submit="Sign in">
        <Field
          label="API key"
          name="key"
          type="password"
          autoComplete="current-password"
          required
          autoFocus
          hint={
            <>
              <code>podpath serve</code> prints an admin key the first time it starts. If that is lost,{' '}
              <code>podpath keys recover</code> makes another.
            </>
          }
        />
        <label className="check">
          <input type="checkbox" name="lasting" defaultChecked /> Stay signed in on this device
        </label>
      </Form>
    </div>
  );
}
