! Fits targets with a large offset in float32, and prints predictions for test_embedding.py.
program offset
  use, intrinsic :: iso_fortran_env, only: real64
  use rsg
  implicit none

  type(rsg_network) :: net
  type(rsg_predictor) :: predictor
  type(rsg_trainer) :: trainer
  real(real64) :: x(1, 50), y(50), predicted(50)
  integer :: i

  x(1, :) = [(i / 50.0_real64, i = 0, 49)]
  y = 1.7e9_real64 + 10 * x(1, :)
  call net%create([1, 1], output='linear')
  call net%standardize(x, y)
  call net%train(x, y, 200, rsg_options(learning_rate=0.1_real64))
  call trainer%create(net, rsg_options(learning_rate=0.1_real64))
  call trainer%predict(x, predicted)
  print *, predicted
  call predictor%create(net, 7)
  call predictor%predict(x, predicted)
  print *, predicted
end program
