"""What `import startover` offers: arrays in, arrays and tables out."""
