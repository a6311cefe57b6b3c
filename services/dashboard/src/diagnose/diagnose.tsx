import type { Diagnosis } from '@podpath/api/types';
import { useMutation } from '@tanstack/react-query';
import { type DragEvent, type ReactNode, useId, useState } from 'react';
import { request, withQuery } from '../api/client.ts';
import { Field, Form, type Values } from '../ui/form.tsx';
import { Card, PageHead } from '../ui/layout.tsx';
import { Result } from './result.tsx';

const MOST_BYTES = 8 * 1024 * 1024;

const EXAMPLE = `root@worker-1:~# kubectl get nodes,pods -A -o wide
…
root@worker-1:~# ip route
…
root@worker-1:~# kubectl exec web -- curl -m 3 10.42.1.7
curl: (28) Connection timed out`;

function diagnose(input: Blob, symptom: string | undefined): Promise<Diagnosis> {
  if (input.size > MOST_BYTES) throw new Error('This is larger than 8 MB. The command `podpath diagnose` takes more.');
  return request('POST', withQuery('/v1/diagnoses', { symptom }), input);
}

/** What is pasted stays in this page's memory: it goes into neither the URL nor the browser's storage. */
export function Diagnose(): ReactNode {
  const id = useId();
  const [text, setText] = useState('');
  const [file, setFile] = useState<File>();
  const action = useMutation({
    mutationFn: async ({ symptom }: Values) => diagnose(file ?? new Blob([text]), symptom),
    gcTime: 0,
  });

  function drop(event: DragEvent): void {
    const [dropped] = event.dataTransfer.files;
    if (!dropped) return;
    event.preventDefault();
    setFile(dropped);
  }

  return (
    <>
      <PageHead title="Diagnose" />
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the file field within does the same by keyboard */}
      <div onDrop={drop} onDragOver={(event) => event.preventDefault()}>
        <Card title="What you saw">
          <Form action={action} submit="Diagnose">
            {file ? (
              <p className="row">
                <b>{file.name}</b>
                <button type="button" onClick={() => setFile(undefined)}>
                  Remove the file
                </button>
              </p>
            ) : (
              <>
                <div className="field">
                  <label htmlFor={id}>Commands and their output</label>
                  <textarea
                    id={id}
                    className="paste"
                    rows={12}
                    wrap="off"
                    required
                    spellCheck={false}
                    placeholder={EXAMPLE}
                    value={text}
                    onChange={(event) => setText(event.target.value)}
                  />
                  <small>A terminal's text with its prompts, or a whole bug report. Nothing is stored.</small>
                </div>
                <Field
                  label="Or choose or drop a file"
                  type="file"
                  hint="Text, tar, tar.gz, tar.xz or zip, up to 8 MB: a capture, an sos report, a log collector's, or Cilium's sysdump."
                  onChange={(event) => setFile(event.target.files?.[0])}
                />
              </>
            )}
            <Field
              label="What fails, if the output does not show it"
              name="symptom"
              placeholder="pod:worker-1:worker-2, dns:worker-1"
            />
          </Form>
        </Card>
      </div>
      <div className="stack" aria-live="polite">
        {action.data && <Result diagnosis={action.data} />}
      </div>
    </>
  );
}
