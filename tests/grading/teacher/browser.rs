//! Headless Chromium, driven through the DevTools protocol on a pipe.
//!
//! The name of a test that uses it ends in `in_a_browser`, so that `scripts/test` can skip it on a machine without one.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use proofmark_testbed::eventually;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Its own sandbox does not start as root. It resolves no name, so it stays on this machine.
const START: &str = "exec \"$(scripts/browser)\" --headless --no-sandbox --disable-gpu \
    --disable-background-networking --disable-component-update --no-proxy-server \
    --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' --remote-debugging-pipe --user-data-dir=\"$0\" 3<&0 4>&1 >/dev/null 2>&1";

pub struct Browser {
    child: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let profile = TempDir::new().unwrap();
        let mut command = Command::new("sh");
        command
            .args(["-c", START])
            .arg(profile.path())
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self {
            child,
            replies,
            session: None,
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call(
            "Target.attachToTarget",
            json!({"targetId": target["targetId"], "flatten": true}),
        );
        browser.session = Some(attached["sessionId"].clone());
        browser
    }

    /// Null if the page went away meanwhile.
    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut request = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.child.stdin.as_mut().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = Vec::new();
            self.replies.read_until(0, &mut message).unwrap();
            message.pop().expect("Chromium runs");
            let mut reply: Value = serde_json::from_slice(&message).unwrap();
            if reply["id"] == 1 {
                return reply["result"].take();
            }
        }
    }

    /// The script has `$` and `$$` for one element and for all.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let expression = format!(
            "{{ const $ = (s) => document.querySelector(s), $$ = (s) => [...document.querySelectorAll(s)]; {script} }}"
        );
        let mut reply = self.call(
            "Runtime.evaluate",
            json!({"expression": expression, "returnByValue": true}),
        );
        assert!(reply["exceptionDetails"].is_null(), "{script}: {reply}");
        reply["result"]["value"].take()
    }

    pub fn wait_for(&mut self, condition: &str) {
        let script = format!("document.readyState === 'complete' && !!({condition})");
        eventually(condition, || self.run(&script) == true);
    }

    pub fn open(&mut self, url: &str) {
        self.run("window.isOld = true");
        self.call("Page.navigate", json!({"url": url}));
        self.wait_for("!window.isOld");
    }

    /// Clicks on what leads to another page.
    pub fn follow(&mut self, selector: &str) {
        self.run(&format!("window.isOld = true; $({selector:?}).click()"));
        self.wait_for("!window.isOld");
    }

    pub fn choose_files(&mut self, selector: &str, files: &[&Path]) {
        let input = self.call(
            "Runtime.evaluate",
            json!({"expression": format!("document.querySelector({selector:?})")}),
        );
        self.call(
            "DOM.setFileInputFiles",
            json!({"objectId": input["result"]["objectId"], "files": files}),
        );
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.run(&format!("$({selector:?}).textContent"))
            .as_str()
            .unwrap()
            .into()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // It ends with its pipe.
        drop(self.child.stdin.take());
        self.child.wait().ok();
    }
}
