//! Runs a chat and a picture on the simulator.

use hailort_genai::sim::Simulator;
use hailort_genai::{Chat, Fit, Llm, Message, Picture, PixelFormat, Request, Result, Vlm};

fn main() -> Result<()> {
    let sim = Simulator::start()?;
    let device = sim.open()?;

    let llm = Llm::load(&device, "qwen2.5:1.5b")?;
    let mut chat = Chat::new().system("Be brief.");
    for question in ["Hello", "And again"] {
        chat.push(Message::user(question));
        chat.push(llm.generate(&chat)?.reply()?);
    }
    assert!(sim.prompts()[1].context.contains("Hello"));
    drop(llm);

    let vlm = Vlm::load(&device, "Qwen3-VL-2B-Instruct")?;
    let picture = Picture::from_raw(PixelFormat::Bgr, 1, 1, &[0, 0, 255])?;
    let request = Request::user("What is this?").image(picture);
    println!("{}", vlm.generate(request.fit(Fit::Cover))?.reply()?.text);
    assert_eq!(sim.prompts()[2].colors, [[255, 0, 0]]);
    Ok(())
}
