//! The coordinator's own pages. They need no script.

use proofmark_plan::Progress;
use serde::Serialize;

use crate::templates::templates;

#[derive(Serialize)]
#[serde(tag = "page", rename_all = "snake_case")]
pub enum Portal {
    Upload,
    Batch {
        id: String,
        course: String,
        state: &'static str,
        submissions: u64,
        progress: Progress,
        seconds_left: Option<u64>,
        /// Whether no worker holds any of its jobs.
        is_waiting: bool,
        assignments: Vec<String>,
        /// The student's page, if there is just one.
        feedback: Option<String>,
    },
    Refusal {
        message: String,
    },
}

impl Portal {
    pub fn render(&self) -> Result<String, minijinja::Error> {
        templates()?.get_template("portal.html")?.render(self)
    }
}
